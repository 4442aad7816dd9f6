"""Notebooks, with nbgrader's metadata, from the Markdown in sources/.

A fenced `python` block is a code cell, which the student fills in if it has a solution region. A
`python test` block is worth a point. A `python claim` block checks what the text before it says,
and is in neither set. A paragraph that starts with `**Answer.**` is a written answer.
"""

import re
from collections import Counter
from pathlib import Path

from gp_bandit_agents.common import files
from gp_bandit_envs.arrays import Record

SOURCES = Path(__file__).parent / "sources"
_PART = re.compile(
    r"^```python ?(?P<role>\w*)\n(?P<code>.*?)^```$"
    r"|(?P<answer>^\*\*Answer\.\*\*.*?(?=\n\n|\Z))"
    r"|(?P<text>.+?(?=^```python|^\*\*Answer\.|\Z))",
    re.M | re.S,
)
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n.*?# END SOLUTION$", re.M | re.S)
_HIDDEN_TESTS = re.compile(r"^# BEGIN HIDDEN TESTS\n.*?# END HIDDEN TESTS$", re.M | re.S)
# Written answers carry no points, so that the marks are complete without a marker.
_GRADING: dict[str, Record] = {
    "exercise": {"solution": True, "grade": False, "locked": False},
    "test": {"solution": False, "grade": True, "locked": True, "points": 1},
    "answer": {"solution": True, "grade": True, "locked": False, "points": 0},
}
# nbgrader fails a test that writes to stderr, as a right answer does if numpy warns in it.
_QUIET = "%%capture --no-stdout --no-display\n"
_CONFIG = """c = get_config()
c.CourseDirectory.course_id = "bandits"
c.ExecutePreprocessor.timeout = 300  # seconds for each cell, since lab 6 trains two networks
"""


def _role_and_text(part: re.Match[str]) -> tuple[str, str]:
    if part["code"] is None:
        return "answer" if part["answer"] else "text", part[0].strip()
    role = "exercise" if _SOLUTION.search(part["code"]) else part["role"] or "code"
    return role, part["code"].strip()


def _for_students(role: str, text: str) -> str:
    if role == "answer":
        return "*Your answer:*"
    text = _SOLUTION.sub(r"\1raise NotImplementedError  # replace this with your code", text)
    return _HIDDEN_TESTS.sub("", text).strip()


def notebook(source: str, *, solutions: bool, claims: bool = False) -> Record:
    cells, counts = [], Counter[str]()
    for role, text in map(_role_and_text, _PART.finditer(source)):
        if not text or (role == "claim" and not claims):
            continue
        counts[role] += 1
        name = f"{role}-{counts[role]}"
        cell: Record = {"cell_type": "markdown", "id": name, "metadata": {}}
        if role not in ("text", "answer"):
            cell |= {"cell_type": "code", "execution_count": None, "outputs": []}
        if role in _GRADING:
            known = {"grade_id": name, "schema_version": 3, "task": False}
            cell["metadata"] = {"nbgrader": known | _GRADING[role], "deletable": False}
        text = _QUIET * (role == "test") + text
        cells.append(cell | {"source": text if solutions else _for_students(role, text)})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}


def write_labs(
    folder: str | Path, *, solutions: bool = False, nbgrader: bool = False
) -> dict[Path, bool]:
    """Write the notebooks. For each path, True if it was written and False if it was there.

    With `nbgrader`, the folder becomes a course, with the instructor's set as its assignments.
    """
    folder, written = Path(folder).expanduser(), {}
    for source in sorted(SOURCES.glob("*.md"), key=lambda path: int(path.name.partition("-")[0])):
        path = folder / f"{source.stem}{'-solutions' * solutions}.ipynb"
        if nbgrader:
            path = (
                folder / "source" / f"lab{source.stem.partition('-')[0]}" / f"{source.stem}.ipynb"
            )
        written[path] = not path.exists()
        if written[path]:
            text = source.read_text("utf-8")
            files.write_json(path, notebook(text, solutions=solutions or nbgrader))
    if nbgrader:
        path = folder / "nbgrader_config.py"
        written[path] = not path.exists()
        if written[path]:
            files.write_atomically(path, _CONFIG.encode())
    return written

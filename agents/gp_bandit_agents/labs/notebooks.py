"""Notebooks from the Markdown in sources/.

A fenced `python` block is a code cell. Lines between `# BEGIN SOLUTION` and `# END SOLUTION`, and
paragraphs that start with `**Answer.**`, appear only in the instructor's set.
"""

import re
from pathlib import Path
from typing import Any

from gp_bandit_agents.common import files

SOURCES = Path(__file__).parent / "sources"
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION\n", re.M | re.S)
_ANSWER = re.compile(r"^\*\*Answer\.\*\*.*?(?=\n\n|\Z)", re.M | re.S)


def notebook(source: str, *, solutions: bool) -> dict[str, Any]:
    if solutions:
        source = _SOLUTION.sub(r"\2", source)
    else:
        source = _SOLUTION.sub(
            r"\1raise NotImplementedError  # replace this with your code\n", source
        )
        source = _ANSWER.sub("*Your answer:*", source)
    cells: list[dict[str, Any]] = []
    for number, part in enumerate(re.split(r"^```(?:python)?\n", source, flags=re.M)):
        kind: dict[str, Any] = {"cell_type": "markdown"}
        if number % 2:
            kind = {"cell_type": "code", "execution_count": None, "outputs": []}
        if part.strip():
            cells.append(kind | {"id": f"cell-{number}", "metadata": {}, "source": part.strip()})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}


def write_labs(folder: str | Path, *, solutions: bool = False) -> dict[Path, bool]:
    """Write the notebooks. For each path, True if it was written and False if it was there."""
    written = {}
    for source in sorted(SOURCES.glob("*.md")):
        path = Path(folder).expanduser() / f"{source.stem}{'-solutions' * solutions}.ipynb"
        written[path] = not path.exists()
        if written[path]:
            files.write_json(path, notebook(source.read_text("utf-8"), solutions=solutions))
    return written

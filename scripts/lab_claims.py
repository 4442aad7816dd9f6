"""Run each solution notebook with other seeds, in a real kernel, and check what its text claims.

Usage: python scripts/lab_claims.py [LAB NUMBERS]
"""

import sys
import tempfile
import time

import nbformat
from nbclient import NotebookClient

from gp_bandit_agents.labs.notebooks import SOURCES, notebook

SEEDS = range(6)  # the notebooks' own, and five others


def failures(source: str, seed: int) -> list[str]:
    assert source.count("\nSEED = 0 ") == 1
    source = source.replace("\nSEED = 0 ", f"\nSEED = {seed} ")
    book = nbformat.from_dict(notebook(source, solutions=True, claims=True))
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(book, timeout=300, allow_errors=True).execute(cwd=folder)
    return [
        f"{cell.id}: {output.ename} {output.evalue}"
        for cell in book.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]


def main(labs: list[str]) -> bool:
    all_hold = True
    for path in sorted(SOURCES.glob("*.md")):
        for seed in SEEDS if not labs or path.name.partition("-")[0] in labs else ():
            began = time.monotonic()
            found = failures(path.read_text("utf-8"), seed)
            verdict = "; ".join(found) or "all claims hold"
            print(
                f"{path.stem}, seed {seed}, {time.monotonic() - began:.0f} s: {verdict}", flush=True
            )
            all_hold &= not found
    return all_hold


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))

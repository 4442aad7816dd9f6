"""The notebooks run in a real kernel, and their checks tell right from wrong."""

import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from scipy.stats import norm

from gp_bandit_agents.cli import main
from gp_bandit_agents.labs import CheckError, check, write_labs
from gp_bandit_agents.labs.exercises import EXERCISES


def read(folder, solutions):
    return [nbformat.read(path, 4) for path in write_labs(folder, solutions=solutions)]


def exercise_cells(notebooks):
    cells = (
        cell.source for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code"
    )
    return {
        found[1]: source
        for source in cells
        if (found := re.search(r"^check\((\w+)\)", source, re.M))
    }


@pytest.mark.parametrize("number", range(6))
@pytest.mark.slow
def test_a_solution_notebook_runs(tmp_path, number):
    notebook = read(tmp_path, solutions=True)[number]
    nbformat.validate(notebook)
    sources = "".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells.append(nbformat.v4.new_code_cell("import sys; print('torch' in sys.modules)"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND")
        NotebookClient(notebook, kernel_name="python3", timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    # A busy kernel sends what is printed in pieces.
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert printed.count("is right on all") == sources.count("\ncheck(") > 0
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert printed.endswith(f"\n{number == 5}\n")


def test_every_check_rejects_the_unfilled_exercise(tmp_path):
    notebooks = read(tmp_path, solutions=False)
    assert not any(
        re.search(r"SOLUTION|\*\*Answer", cell.source) for book in notebooks for cell in book.cells
    )
    cells = exercise_cells(notebooks)
    assert cells.keys() == EXERCISES.keys()
    for source in cells.values():
        with pytest.raises(CheckError, match="not filled in"):
            exec(source, {"check": check})


# A slip of the pen in each solution, and the start of the hint that it must earn.
SLIPS = [
    ("running_mean", "(count + 1)", "2", "weighs the new reward"),
    (
        "epsilon_greedy_chances",
        "means == means.max()",
        "np.arange(len(means)) == means.argmax()",
        "must share",
    ),
    ("update_belief", "variance**0.5", "variance", "return the variance"),
    ("kg_values", "-np.abs(mean - best_other)", "-(mean - best_other)", "absolute value is lost"),
    (
        "kg_values",
        "np.sqrt(sd**2 + noise_sd**2)",
        "np.sqrt(sd**2 + noise_sd)",
        "variance and a standard",
    ),
    ("okg_scores", "- t - 1", "- t", "T − t − 1"),
    (
        "orkg_scores",
        "))) / max(kappa_r, kappa.min())",
        ")) / max(kappa_r, kappa.min()))",
        "not stand under",
    ),
    ("subset_covariance", "item_sd**2", "item_sd", "variance and a standard"),
    ("update_correlated", "np.outer(column, column)", "column * column", "outer product"),
    (
        "grid_points",
        "(np.arange(horizon) + 0.5) / horizon",
        "np.linspace(0, 1, horizon)",
        "include 0 and 1",
    ),
    ("expected_improvement", "(mean - best)", "-abs(mean - best)", "no absolute value"),
    ("paired_interval", " / np.sqrt(len(difference))", "", "√n times smaller"),
    ("paired_interval", "return difference.mean()", "difference.mean()", "`return`"),
]


def test_every_check_rejects_a_plausible_wrong_answer_with_its_hint(tmp_path):
    cells = exercise_cells(read(tmp_path, solutions=True))
    assert {name for name, *_ in SLIPS} == EXERCISES.keys()
    for name, right, wrong, hint in SLIPS:
        with pytest.raises(CheckError, match=f"Hint: .*{hint}"):
            exec(cells[name].replace(right, wrong), {"check": check, "np": np, "norm": norm})


def test_every_listed_mistake_is_a_mistake():
    for name, exercise in EXERCISES.items():
        for mistake, hint in exercise.mistakes():
            with pytest.raises(CheckError, match=re.escape(hint)):
                check(mistake, name)


def test_a_students_work_is_never_overwritten(tmp_path, capsys):
    first = next(iter(write_labs(tmp_path)))
    first.write_text("my work")
    assert main(["labs", str(tmp_path)]) == main(["labs", str(tmp_path), "--solutions"]) == 0
    assert first.read_text() == "my work"
    assert capsys.readouterr().out.count("Kept") == 6
    assert len(list(tmp_path.iterdir())) == 12

"""The notebooks run in a real kernel, and their checks tell right from wrong."""

import itertools
import os
import re
import subprocess
import sys

import ipywidgets
import nbformat
import numpy as np
import pytest
from matplotlib import pyplot
from nbgrader.api import Gradebook
from scipy.stats import beta, norm

from gp_bandit_agents.cli import main
from gp_bandit_agents.common.files import write_json
from gp_bandit_agents.labs import CheckError, check, with_sliders, write_labs
from gp_bandit_agents.labs.exercises import EXERCISES
from gp_bandit_agents.labs.notebooks import SOURCES, notebook


def read(folder, solutions):
    return [nbformat.read(path, 4) for path in write_labs(folder, solutions=solutions)]


def exercise_cells(notebooks):
    """Each exercise with the cell that checks it."""
    pairs = (pair for book in notebooks for pair in itertools.pairwise(book.cells))
    return {
        found[1]: f"{exercise.source}\n{found[0]}"
        for exercise, test in pairs
        if (found := re.search(r"^check\((\w+)\)", test.source, re.M))
    }


def nbgrader(course, words):
    variables = {k: v for k, v in os.environ.items() if k != "MPLBACKEND"}
    done = subprocess.run(
        [sys.executable, "-m", "nbgrader", *words.split()],
        cwd=course,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


# Only the thorough run plays these labs at full length, and checks their claims.
SHORTER = {"1": ("episodes=50,", "episodes=5,"), "6": ("steps=256_000", "steps=4096")}


@pytest.mark.parametrize(
    "labs", ["6", "1 2 3 4", "5 7 8 9 10", pytest.param("1 6", marks=pytest.mark.thorough)]
)
@pytest.mark.slow
def test_nbgrader_runs_the_labs_and_gives_solutions_full_marks_and_blanks_none(tmp_path, labs):
    assert main(["labs", str(tmp_path), "--nbgrader"]) == 0
    # One assignment for several labs saves starting nbgrader for each.
    (tmp_path / "source/week").mkdir()
    sources = [next(SOURCES.glob(f"{number}-*.md")) for number in labs.split()]
    for number, source in zip(labs.split(), sources, strict=True):
        name, text = f"{source.stem}.ipynb", source.read_text("utf-8")
        (tmp_path / f"source/lab{number}" / name).rename(tmp_path / "source/week" / name)
        # Right too, though numpy warns of it on the hidden input.
        text = text.replace("/ max(kappa_r, kappa.min())", "* min(1 / kappa_r, 1 / kappa.min())")
        if is_short := number in SHORTER and labs != "1 6":
            text = text.replace(*SHORTER[number])
        solved = notebook(text, solutions=True, claims=not is_short)
        blank = notebook(text, solutions=False)
        last = nbformat.v4.new_code_cell(
            f"import sys; assert ('torch' in sys.modules) == {number == '6'}"
        )
        solved["cells"].append(last)
        # The solved copy runs every experiment, so this one keeps only what its marks depend on.
        blank["cells"] = [
            cell
            for cell in blank["cells"]
            if cell["metadata"] or re.search(r"^(import|from|def) ", cell["source"], re.M)
        ]
        # Starting a kernel is slow, and nbgrader gives a missing notebook no marks either.
        books = {"solved": solved} | ({"blank": blank} if source == sources[0] else {})
        for student, book in books.items():
            nbformat.validate(book)
            write_json(tmp_path / "submitted" / student / "week" / name, book)
    nbgrader(tmp_path, "generate_assignment week")
    nbgrader(tmp_path, "autograde week")
    for source in sources:
        released = (tmp_path / f"release/week/{source.stem}.ipynb").read_text("utf-8")
        assert not re.search(r"SOLUTION|HIDDEN|\*\*Answer", released)
        book = nbformat.read(tmp_path / f"autograded/solved/week/{source.stem}.ipynb", 4)
        outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
        assert [output for output in outputs if output.output_type == "error"] == []
        assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
        assert "OutputModel" not in str(book.metadata)  # such a widget can stall the grading
    points = sum(source.read_text("utf-8").count("```python test") for source in sources)
    with Gradebook(f"sqlite:///{tmp_path}/gradebook.db") as book:
        marks = {s.student_id: (s.score, s.max_score) for s in book.assignment_submissions("week")}
    assert marks == {"solved": (points, points), "blank": (0, points)}


def test_sliders_redraw_the_figure_and_say_what_failed(monkeypatch):
    shown, slider = [], ipywidgets.IntSlider(1)
    monkeypatch.setattr("IPython.display.display", shown.append)
    pyplot.close("all")
    with_sliders(slope=slider)(lambda slope: pyplot.gca().plot([0, 1 / slope]))
    _, failure, picture = shown[0].children
    first = bytes(picture.value)
    slider.value = 2
    assert bytes(picture.value) != first
    slider.value = 0
    assert "ZeroDivisionError" in failure.value
    slider.value = 1
    assert (bytes(picture.value), failure.value, pyplot.get_fignums()) == (first, "", [])


def test_the_students_set_holds_no_answer_and_has_a_cell_for_each(tmp_path):
    sets = read(tmp_path, solutions=False), read(tmp_path, solutions=True)
    for blank, solved in zip(*sets, strict=True):
        assert not re.search(
            r"SOLUTION|HIDDEN|\*\*Answer|```", "".join(c.source for c in blank.cells)
        )
        assert [cell.metadata for cell in blank.cells] == [cell.metadata for cell in solved.cells]
        questions = [n for n, cell in enumerate(blank.cells) if "**Question" in cell.source]
        assert {blank.cells[n + 1].source for n in questions} == {"*Your answer:*"}


def test_every_check_rejects_the_unfilled_exercise(tmp_path):
    cells = exercise_cells(read(tmp_path, solutions=False))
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
    ("ucb_scores", "np.log(t) / counts)", "np.log(t)) / counts", "under the root"),
    ("thompson_draws", "1 + successes, 1 + failures", "1 + failures, 1 + successes", "belong in a"),
    ("stopping_value", "max(0, p", "(p", "may stop"),
    ("rbf_kernel", "** 2) / 2)", "** 2))", "half is missing"),
    ("gp_posterior", "np.sqrt(1", "(1", "return the variance"),
    ("lin_ucb_scores", "np.sqrt(", "(", "needs its square root"),
    (
        "faded_totals",
        "+= 1\n    sums[arm] += value",
        "+= forget\n    sums[arm] += forget * value",
        "the weight 1",
    ),
]


def test_every_check_rejects_a_plausible_wrong_answer_with_its_hint(tmp_path):
    cells = exercise_cells(read(tmp_path, solutions=True))
    assert {name for name, *_ in SLIPS} == EXERCISES.keys()
    for name, right, wrong, hint in SLIPS:
        with pytest.raises(CheckError, match=f"Hint: .*{hint}"):
            exec(
                cells[name].replace(right, wrong),
                {"check": check, "np": np, "norm": norm, "beta": beta},
            )


def test_every_listed_mistake_is_a_mistake():
    for name, exercise in EXERCISES.items():
        for mistake, hint in exercise.mistakes():
            with pytest.raises(CheckError, match=re.escape(hint)):
                check(mistake, name)


def test_an_array_serves_for_a_pair_and_a_constant_may_be_exact():
    def paired_interval(a, b):
        return np.array([np.mean(a - b), norm.ppf(0.975) * np.std(a - b, ddof=1) / len(a) ** 0.5])

    check(paired_interval)
    with pytest.raises(CheckError):
        check(lambda a, b: paired_interval(a, b) * [1, 2 / 1.96], "paired_interval")


@pytest.mark.parametrize("invert", [np.linalg.inv, np.linalg.pinv])
def test_an_update_that_inverts_the_covariance_is_rejected(invert):
    def update_correlated(mean, cov, arm, value, noise_sd):
        unit = np.eye(len(mean))[arm] / noise_sd
        after = invert(invert(cov) + np.outer(unit, unit))
        return after @ (invert(cov) @ mean + unit * value / noise_sd), after

    with pytest.raises(CheckError, match="may be singular"):
        check(update_correlated)


def test_a_students_work_is_never_overwritten(tmp_path, capsys):
    first = next(iter(write_labs(tmp_path)))
    first.write_text("my work")
    assert main(["labs", str(tmp_path)]) == main(["labs", str(tmp_path), "--solutions"]) == 0
    assert first.read_text() == "my work"
    assert capsys.readouterr().out.count("Kept") == 10
    assert len(list(tmp_path.iterdir())) == 20


def test_a_function_that_later_cells_could_not_use_is_rejected():
    def update_belief(mean, sd, value, noise_sd):
        variance = 1 / (1 / sd**2 + 1 / noise_sd**2)
        return float(variance * (mean / sd**2 + value / noise_sd**2)), variance**0.5

    def epsilon_greedy_chances(means, epsilon):
        best = means == means.max()
        means[:] = epsilon / len(means) + (1 - epsilon) * best / best.sum()
        return means

    with pytest.raises(CheckError, match="may be an array"):
        check(update_belief)
    with pytest.raises(CheckError, match="changed its argument `means`"):
        check(epsilon_greedy_chances)

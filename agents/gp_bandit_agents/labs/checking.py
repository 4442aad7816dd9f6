"""Testing a student's function, with a hint for the usual mistakes."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from gp_bandit_agents.labs.exercises import EXERCISES
from gp_bandit_envs import checks


class CheckError(AssertionError):
    """An exercise is unfinished or wrong. The message gives an input that shows it."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the library's code."""
        return [f"Not yet. {self}"]


def _same(given: Any, expected: Any) -> bool:
    if isinstance(expected, tuple):
        is_several = isinstance(given, tuple | list) or getattr(given, "ndim", 0) > 0
        paired = is_several and len(given) == len(expected)
        return paired and all(map(_same, given, expected))
    try:
        array = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        return False
    # Four digits, so that a constant may be rounded, as 1.959964 is to 1.96. NaN is never
    # right, but it may be what a known mistake gives.
    return array.shape == np.shape(expected) and np.allclose(
        array, expected, rtol=1e-4, atol=1e-8, equal_nan=True
    )


def _shown(value: object) -> str:
    with np.printoptions(precision=5, legacy="1.25"):
        return " ".join(repr(value).split())


def check(function: Callable[..., object], name: str | None = None) -> None:
    """Try an exercise's function on several inputs. Raises `CheckError` unless all are right.

    The exercise is found by the function's own name, or by `name`.
    """
    name = checks.one_of("exercise", name or getattr(function, "__name__", None), EXERCISES)
    exercise, answers = EXERCISES[name], []
    names = list(inspect.signature(exercise.solution).parameters)
    calls = [
        f"{name}({', '.join(f'{n}={_shown(x)}' for n, x in zip(names, case, strict=False))})"
        for case in exercise.cases
    ]
    for call, case in zip(calls, exercise.cases, strict=True):
        try:
            answers.append(function(*(given := copy.deepcopy(case))))
        except NotImplementedError:
            raise CheckError(f"{name} is not filled in.") from None
        except Exception as error:
            fault = f"{call} raised {type(error).__name__}: {error}"
            raise CheckError(f"{fault}\nHint: {exercise.hint}") from error
        for changed, _, _ in (
            x for x in zip(names, given, case, strict=False) if not _same(*x[1:])
        ):
            raise CheckError(
                f"{call} changed its argument `{changed}`, which the caller still needs.\n"
                f"Hint: Write into a new array, such as {changed}.copy()."
            )
    for call, case, answer in zip(calls, exercise.cases, answers, strict=True):
        if not _same(answer, expected := exercise.solution(*case)):
            hint = "Does the function end with `return`?" if answer is None else exercise.hint
            for mistake, its_hint in exercise.mistakes():
                if all(map(_same, answers, (mistake(*each) for each in exercise.cases))):
                    hint = its_hint
            raise CheckError(f"{call} gave {_shown(answer)}, not {_shown(expected)}.\nHint: {hint}")
    print(f"{name} is right on all {len(exercise.cases)} inputs.")

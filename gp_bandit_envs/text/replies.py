"""Reading an action from a reply."""

import re

from gp_bandit_envs.arrays import Actions
from gp_bandit_envs.core.problem import Problem

_FIGURES = r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e-?[0-9]+)?"
_NUMBER = re.compile(rf"(?<![\w.]){_FIGURES}(?!\w)")
_BEFORE = r"""[\s*_:$"'`({\[]*(?:(?:button|advert|recipe|setting|arm|option)[ #*(\[]*)?"""
_MARK = re.compile(
    r"""(?<!/)\banswer["*_ ]{0,3}[:>]|\\boxed\b|^#+ (?:final )?answer$"""
    rf"|\banswer is(?={_BEFORE}{_FIGURES})",
    re.MULTILINE,
)
_LONGEST = 10_000  # characters at the end of a reply, where its answer is looked for


def _numbers_in(text: str, size: int) -> list[str]:
    """Those that open the last marked answer, or else all that it holds, or else the reply's."""
    listed = rf"{_BEFORE}({_FIGURES}(?:[,; ]+{_FIGURES}){{{size - 1}}})(?![\w/]|\.[0-9]| or )"
    for mark in reversed([*_MARK.finditer(text)]):
        rest = text[mark.end() :].lstrip()
        line = opening[1] if (opening := re.match(listed, rest)) else rest.partition("\n")[0]
        if numbers := _NUMBER.findall(line):
            return numbers
    return _NUMBER.findall(text)


def action_in(reply: str, problem: Problem) -> Actions | None:
    """None unless the reply names one action beyond doubt."""
    said, size = reply.lower().rpartition("</think>")[2], sum(problem.actions.shape) or 1
    words = [] if "<think>" in said else _numbers_in(said[-_LONGEST:], size)
    numbers = [float(word) for word in (dict.fromkeys(words) if size == 1 else words)]
    # The action set would take a spare arm's number for that of another arm.
    if problem.n_actions is not None and max(numbers, default=0) >= problem.n_actions:
        return None
    try:
        return problem.actions.checked(numbers)
    except ValueError:
        return None

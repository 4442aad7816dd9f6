"""Reading an action from a reply."""

import re

from gp_bandit_envs.arrays import Actions
from gp_bandit_envs.core.problem import Problem

_NUMBER = re.compile(r"(?<![\w.])-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e-?[0-9]+)?(?!\w)")
_ANSWER = re.compile(r"(?<!/)\banswer(?:[*_ ]{0,3}[:>]| is\b)[\s*_:]*(?=(.*))")
_LONGEST = 10_000  # characters at the end of a reply, where its answer is looked for


def action_in(reply: str, problem: Problem) -> Actions | None:
    """What follows the last "Answer:", or else the reply's only numbers, if that is an action."""
    text, size = (
        reply[-_LONGEST:].lower().rpartition("</think>")[2],
        sum(problem.actions.shape) or 1,
    )
    answers = [found[:size] for line in _ANSWER.findall(text) if (found := _NUMBER.findall(line))]
    words = answers[-1] if answers else _NUMBER.findall(text)
    numbers = [float(word) for word in (dict.fromkeys(words) if size == 1 else words)]
    # The action set would take a spare arm's number for that of another arm.
    if problem.n_actions is not None and max(numbers, default=0) >= problem.n_actions:
        return None
    try:
        return problem.actions.checked(numbers)
    except ValueError:
        return None

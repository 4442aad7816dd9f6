"""Find each task's reference: python scripts/tune_references.py SUITE [TASK ...]

Every established rule gets its default and four other values of one dial, and where arms change
unannounced four of `forget` too. All play a 32nd of the task's episodes. The best four rules play
an 8th, each with its best setting and its default, and the best three of those half. The episodes
come from another seed than the suite's.
"""

import math
import sys
import warnings
from collections.abc import Iterable
from itertools import chain

import numpy as np

from gp_bandit_agents import SuiteTask, compare, suite_tasks
from gp_bandit_agents.common.environments import make_env
from gp_bandit_envs.gp.problem import GPProblem

SEED = 7_654_321
OWN_DIALS: dict[str, tuple[str, list[object]]] = {
    "lin-ucb": ("alpha", [0.5, 2, 4, 16]),
    "gp-ucb": ("beta", [0.25, 1, 2, 4]),
    "okg": ("discount", [0.99, 0.97, 0.9, 0.6]),
    "okg-star": ("weight", [0.25, 0.5, 2, 4]),
    "orkg": ("kappa_r", [0.001, 0.03, 0.1, 0.3]),
    "kl-ucb": ("c", [0, 0.5, 1, 2]),
    "glr-kl-ucb": ("delta", [0.001, 0.01, 0.1, 0.5]),
    "ucb": ("noise_sd", [0.25, 0.5, 2, 4]),
    "imed": ("noise_sd", [0.25, 0.5, 2, 4]),
    "ei:fit=true": ("kernel", ["rbf", "matern32", "matern12"]),  # there are no more
}
ON_ARMS = "gittins okg okg-star orkg thompson bayes-ucb lin-ucb ucb kl-ucb imed glr-kl-ucb"
ON_GP = "ei ei:fit=true gp-ucb kg okg orkg thompson gittins lookahead"
FORGET = [0.997, 0.99, 0.97, 0.9]


def _settings(task: SuiteTask) -> dict[str, list[str]]:
    """A rule with no dial of its own has that of its prior: the length scale, or the spread."""
    problem = make_env(task.env_id, task.env_kwargs).problem
    rules, prior = ON_ARMS.split(), ("prior_sd", [0.3, 2, 4, 8])
    if isinstance(problem, GPProblem):
        scales = problem.kernel.scales(problem.dim)[0] * np.array([0.35, 0.6, 1.5, 2.5])
        rules, prior = ON_GP.split(), ("lengthscale", scales.round(4).tolist())
        if problem.dim > 1 and not problem.repeats_pay:
            rules.remove("lookahead")  # which there takes its first plays from our own horizon-ei
    if (
        problem.family == "bernoulli"
    ):  # whose prior is fixed: of these rules only gittins has a dial
        prior = ("discount", [0.997, 0.99, 0.97, 0.9])
    found = {}
    for rule in rules:
        dials = [OWN_DIALS.get(rule, prior), *[("forget", FORGET)] * ("change" in task.tags)]
        start = rule + ("," if ":" in rule else ":")
        found[rule] = [rule, *(f"{start}{dial}={x}" for dial, values in dials for x in values)]
    return found


def _regret(task: SuiteTask, agent: str, episodes: int) -> float:
    try:
        found = compare(
            task.env_id, {"it": agent}, episodes=episodes, env_kwargs=task.env_kwargs, seed=SEED,
            progress=False,
        )  # fmt: skip
    except (TypeError, ValueError):  # the rule or its dial is not for this game
        return math.inf
    return float(found.regret["it"].mean())


def tune(task: SuiteTask) -> str:
    def ranked(agents: Iterable[str], share: int) -> list[str]:
        regrets = {x: _regret(task, x, task.episodes // share) for x in dict.fromkeys(agents)}
        order = sorted(regrets, key=regrets.__getitem__)
        print(*(f"# {agent} {regrets[agent]:.4g}" for agent in order[:8]))
        return order

    rule_of = {agent: rule for rule, agents in _settings(task).items() for agent in agents}
    best: dict[str, str] = {}
    for agent in ranked(rule_of, 32):
        best.setdefault(rule_of[agent], agent)
    return ranked(ranked(chain(*list(best.items())[:4]), 8)[:3], 2)[0]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in suite_tasks(sys.argv[1]):
        if each.name in sys.argv[2:] or not sys.argv[2:]:
            print(f'[{each.name}] reference = "{tune(each)}"', flush=True)

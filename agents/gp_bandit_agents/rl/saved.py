"""Trained policies as agents: from a folder, or the ones that ship with the package."""

from __future__ import annotations

import functools
import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gp_bandit_agents.core.agent import PROBLEM_NAMES
from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_agents.core.policy_agent import ObservingAgent
from gp_bandit_agents.rl import shared_network
from gp_bandit_agents.rl.extra import require_rl
from gp_bandit_agents.rl.folder import Policy, problem_record
from gp_bandit_agents.rl.recipes import FAMILIES
from gp_bandit_agents.rl.sb3_agent import SB3Agent, bare_model
from gp_bandit_agents.rules.ucb import gumbels
from gp_bandit_agents.search_set import search_set
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.core.observers import BOUND, GPPosterior, Observer
from gp_bandit_envs.core.problem import GaussianProblem, GPProblem, Problem

SHIPPED = Path(__file__).parent / "weights"


@dataclass(eq=False)
class _PolicyPlayer(ObservingAgent):
    """Plays a `Policy`. It builds its own observations, whatever the environment shows."""

    @abstractmethod
    def _policy_for(self, problem: Problem) -> Policy: ...

    def _prepare(self) -> None:
        self._policy = self._policy_for(self._problem)
        self._shared = self._policy.settings["network"] == "shared"
        trained, here = self._policy.settings["problem"], problem_record(self._problem)
        self._require_fit(trained, here)
        changes = [
            f"{name} {checks.brief(was)}, not {checks.brief(now)}"
            for name, was, now in [
                ("horizon", trained["horizon"], here["horizon"]),
                *((name, trained["prior"].get(name), now) for name, now in here["prior"].items()),
            ]
            if was != now
        ]
        if changes:
            message = f"{self.name} was not trained on this problem: it had {'; '.join(changes)}."
            warnings.warn(message, stacklevel=2)
        self._points: Floats | None = None
        if isinstance(self._problem, GPProblem) and self._problem.candidates is None:
            if self._shared:
                self._points = search_set(self._problem)
            elif trained["candidates"] is not None:
                self._points = np.array(trained["candidates"])
        super()._prepare()
        if not self._shared:
            self._network = self._rebuild(trained)

    def _require_fit(self, trained: dict[str, Any], here: dict[str, Any]) -> None:
        settings = self._policy.settings
        fixed = ["family", "dim"]
        if not self._shared:
            plays_own_points = trained["candidates"] is not None and here["n_actions"] is None
            fixed += [] if plays_own_points else ["n_actions", "candidates"]
            fixed += ["horizon"] if settings["observation"] == "history" else []
        for name in fixed:
            if trained[name] != here[name]:
                raise ValueError(
                    f"This policy was trained on {settings['env_id']} with {name} "
                    f"{checks.brief(trained[name])}, and cannot play {checks.brief(here[name])}."
                )

    def _new_observer(self, kind: str) -> Observer:
        if self._points is not None and kind == "posterior":
            return GPPosterior(self._problem, self._count, self._points)
        return super()._new_observer(kind)

    def _rebuild(self, trained: dict[str, Any]) -> SB3Agent:
        require_rl("This policy")
        from gp_bandit_agents.rl.models import rebuild_policy

        settings = self._policy.settings
        try:
            actions: spaces.Space[Any] = (
                spaces.Box(-1.0, 1.0, (trained["dim"],), np.float32)
                if settings["symmetric_actions"]
                else spaces.Discrete(trained["n_actions"])
            )
            observations = spaces.Box(-BOUND, BOUND, (settings["observation_size"],), np.float32)
            policy = rebuild_policy(
                settings["learner"], settings["network"], settings["network_settings"],
                self._policy.weights, observations, actions,
            )  # fmt: skip
        except (KeyError, TypeError, ValueError, RuntimeError, AssertionError) as error:
            cause = " ".join(str(error).split())[:200]
            raise ValueError(f"This policy's weights do not fit its settings: {cause}") from None
        network = SB3Agent(
            bare_model(policy), settings["deterministic"], sorted_arms=settings["sorted_arms"]
        )
        problem = self._problem
        if isinstance(problem, GPProblem) and self._points is not None:
            problem = replace(problem, candidates=self._points.copy())
        network._start(problem, self._draw_keys)
        return network

    def _observe(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        super()._observe(actions, values, uses_round=uses_round)
        if not self._shared and uses_round:
            self._network._observe(actions, values)

    def _logits(self, observations: Observations) -> Floats:
        size = len(self._points) if self._points is not None else self._problem.n_actions
        assert size is not None
        scores = shared_network.logits(self._policy.weights, observations, size).T.copy()
        if not self._policy.settings["deterministic"]:
            return scores + gumbels(self._round_keys, size)
        # Equal arms get float32 logits that differ by rounding, as their place in a batch does.
        return restore_ties(scores, 1e5)

    def scores(self) -> Floats:
        """The logit per arm or candidate that the next `act` maximises, for a shared network."""
        self._require_reset()
        if not self._shared or self._observer is None:
            raise ValueError("Only a policy with the shared network has scores.")
        return self._logits(self._observer.read())[:, 0]

    def _decide(self, observations: Observations) -> Actions:
        if self._shared:
            chosen = random_argmax(self._logits(observations), self._tie_keys, self._t)
        else:
            chosen = self._network._decide(observations)
        return chosen if self._points is None else self._points[chosen]


@dataclass(eq=False)
class TrainedAgent(_PolicyPlayer):
    """The agent that `train` and `load_policy` return."""

    policy: Policy
    name = "The policy"

    @property
    def settings(self) -> dict[str, Any]:
        """The contents of policy.json."""
        return self.policy.settings

    def _policy_for(self, problem: Problem) -> Policy:
        return self.policy

    def _own_observation(self) -> str:
        return str(self.settings["observation"])


def load_policy(folder: str | Path) -> TrainedAgent:
    """Read a folder written by `train`. Nothing in it is unpickled or run."""
    return TrainedAgent(Policy.load(Path(folder).expanduser()))


@functools.cache
def _shipped(family: str) -> Policy:
    return Policy.load(SHIPPED / family)


@dataclass(eq=False, kw_only=True)
class ShippedPPO(_PolicyPlayer):
    """a small network's score, trained by PPO on the default game

    It runs without torch. It carries over to other numbers of arms or candidates, and warns on
    another horizon or prior.
    """

    name = "ppo"

    @classmethod
    def _plays(cls, problem: Problem) -> bool:
        if isinstance(problem, GaussianProblem):
            return problem.prior_cov is None and bool(np.isfinite(problem.prior_sd).all())
        return not isinstance(problem, GPProblem) or problem.dim == 1

    def _unplayable(self, problem: Problem) -> str:
        return (
            f"{PROBLEM_NAMES[type(problem)]} like this: weights ship for independent arms with a "
            "prior and for the GP at dim=1, and `gp-bandit train` makes others"
        )

    def _policy_for(self, problem: Problem) -> Policy:
        return _shipped(FAMILIES[type(problem)])

    def _own_observation(self) -> str:
        return "posterior"

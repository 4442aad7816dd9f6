"""Trained policies as agents: from a folder, or the ones that ship with the package."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from gp_bandit_agents.common.describe import fixed_truth, if_seen
from gp_bandit_agents.common.extras import require_extra
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_agents.core.policy_agent import ObservingPlayer
from gp_bandit_agents.rl import shared_network
from gp_bandit_agents.rl.folder import Policy, describe_problem
from gp_bandit_agents.rl.sb3_agent import SB3Agent, bare_model, is_sb3_model
from gp_bandit_envs import CannotPlay, GPProblem, caveats, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations, Record, Space
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.core.observers import BOUND, Observer, observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.tasks import PRIORS

SHIPPED = Path(__file__).parent / "weights"


class _SavedPlayer(ObservingPlayer):
    """Plays a `Policy`. It builds its own observations, whatever the environment shows."""

    def __init__(self, name: str, policy: Policy, problem: Problem, seeds: Keys) -> None:
        self._policy = policy
        self._shared = self._policy.settings["network"] == "shared"
        trained, here = self._policy.settings["problem"], describe_problem(problem)
        self._require_fit(trained, here)
        names = here["prior"] | trained["prior"]
        changes = [
            f"{what} {checks.brief(was)}, not {checks.brief(now)}"
            for what, was, now in [
                ("horizon", trained["horizon"], here["horizon"]),
                *((name, trained["prior"].get(name), here["prior"].get(name)) for name in names),
            ]
            if was != now
        ]
        if changes:
            message = f"{name} was not trained on this problem: it had {'; '.join(changes)}."
            caveats.warn(message, stacklevel=2)
        if problem.n_actions is None and self._shared:
            self.points = cast(GPProblem, problem).search_set()
        elif problem.n_actions is None and trained["candidates"] is not None:
            self.points = np.array(trained["candidates"])
        super().__init__(name, policy.settings["observation"], problem, seeds)
        if self._shared and self.observer is not None:
            self.belief = self.observer.belief
        else:
            self._network = self._rebuild(trained)

    def _require_fit(self, trained: Record, here: Record) -> None:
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

    def new_observer(self, kind: str) -> Observer:
        if self._shared and self.points is None:  # it scores the episode's own arms, no spare ones
            return observer_for(replace(self.problem, drawn_from=None), kind, self.count)
        return super().new_observer(kind)

    def _rebuild(self, trained: Record) -> Player:
        require_extra("rl", "This policy")
        from gp_bandit_agents.rl.models import rebuild_policy

        settings = self._policy.settings
        try:
            actions: Space = (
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
        problem = self.problem
        if self.points is not None:
            problem = cast(GPProblem, problem).through(self.points)
        return network.start(problem, self.draw_keys)

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        super().learn(actions, values, uses_round=uses_round)
        if not self._shared and uses_round:
            self._network.learn(actions, values)

    def _logits(self, observations: Observations) -> Floats:
        size = len(self.points) if self.points is not None else self.problem.n_actions or 0
        of_arms = observations[:, self.problem.context_size :]
        scores = shared_network.logits(self._policy.weights, of_arms, size).T
        if not self._policy.settings["deterministic"]:
            return scores + self.round.gumbels(size)
        # Equal arms get float32 logits that differ by rounding, as their place in a batch does.
        return restore_ties(scores, 1e5)

    def scores(self) -> Floats:
        if not self._shared or self.observer is None:
            raise ValueError("Only a policy with the shared network has scores.")
        return self._logits(self.observer.read())

    def decide(self, observations: Observations) -> Actions:
        if self._shared:
            chosen = self.round.argmax(self._logits(observations))
        else:
            chosen = self._network.choose(observations)
        return chosen if self.points is None else self.points[chosen]


def _mixes(problem: Problem) -> Collection[str]:
    return PRIORS if problem.n_actions else ()  # on the cube, the kernel sets its points


@dataclass(eq=False)
class TrainedAgent(BatchAgent):
    """The agent that `train` and `load_policy` return."""

    policy: Policy
    trained_model = None
    name = "The policy"

    @property
    def settings(self) -> Record:
        """The contents of policy.json."""
        return self.policy.settings

    @property
    def model(self) -> Any:
        """The Stable-Baselines3 model that `train` made. Changing it does not change this agent."""
        if self.trained_model is None:
            raise AttributeError(
                "A policy folder holds weights, not a model: train(..., resume=folder) makes one."
            )
        return self.trained_model

    def __getstate__(self) -> Record:
        return {name: item for name, item in vars(self).items() if name != "trained_model"}

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return _SavedPlayer(self.name, self.policy, problem, seeds)

    def mixes(self, problem: Problem) -> Collection[str]:
        return _mixes(problem)

    @property
    def observation(self) -> str:
        return str(self.settings["observation"])

    def recorded_parameters(self) -> Record:
        return {name: self.settings[name] for name in ("algo", "seed", "steps", "deterministic")}

    def training_seeds(self) -> set[int]:
        return {int(self.settings["seed"]), *self.settings["earlier_seeds"]}

    def training_truths(self) -> list[object]:
        own = fixed_truth(self.settings["env_kwargs"])
        return [*self.settings["earlier_truths"], *[own] * bool(own)]

    def caveats(self, truth: Record) -> list[str]:
        steps = f"Its training is unfinished, at {self.settings['steps']:,} steps."
        return [steps] * bool(self.settings.get("interrupted")) + if_seen(
            truth, self.training_truths()
        )


def load_policy(folder: str | Path) -> TrainedAgent:
    """Read a folder written by `train`. Nothing in it is unpickled or run."""
    return TrainedAgent(Policy.load(Path(folder).expanduser()))


@functools.cache
def _shipped(family: str) -> Policy:
    return Policy.load(SHIPPED / family)


class ShippedPPO(BatchAgent):
    """a small network's score, trained by PPO on the default game

    It runs without torch. It carries over to other numbers of arms or candidates, and warns on
    another horizon or prior.
    """

    name = "ppo"

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        record = problem.largest_game.record()
        prior, has_weights = record["prior"], (SHIPPED / problem.family).is_dir()
        is_usual = prior.get("prior_cov") is None and np.isfinite(prior.get("prior_sd", 0)).all()
        if not (has_weights and is_usual and record["dim"] in (None, 1)) or problem.context_size:
            raise CannotPlay(
                "weights ship for independent Gaussian or Bernoulli arms with a prior, and for the "
                "GP at dim=1. `gp-bandit train` makes others"
            )
        return _SavedPlayer(self.name, _shipped(problem.family), problem, seeds)

    def mixes(self, problem: Problem) -> Collection[str]:
        return {*_mixes(problem), *["horizon"] * bool(problem.n_actions)}


def as_agent(given: object, trust: bool) -> BatchAgent | None:
    """An SB3 model or zip, or a policy folder, as an agent. None for anything else."""
    # The warning about wrappers is left out, because a refusal is about to follow it.
    if isinstance(given, Path) and given.suffix == ".zip" and given.is_file():
        agent = SB3Agent.load(given, trust=trust, ignore_wrappers=True)
    elif is_sb3_model(given):
        agent = SB3Agent(given, ignore_wrappers=True)
    else:
        return load_policy(given) if isinstance(given, Path) else None
    agent.ignore_wrappers = False
    return agent

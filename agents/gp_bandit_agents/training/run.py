"""`train`: from an environment id to a policy folder."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.show.statistics import measure_name
from gp_bandit_agents.benchmark.store.folder import locked, require_free_or
from gp_bandit_agents.catalog import CATALOG, names_that_play
from gp_bandit_agents.common.describe import describe, describe_arguments, library_versions
from gp_bandit_agents.common.environments import (
    checked_id,
    default_arguments,
    make_env,
    registered_arguments,
)
from gp_bandit_agents.common.extras import require_extra
from gp_bandit_agents.common.interrupts import interrupts_deferred
from gp_bandit_agents.common.progress import progress_bar
from gp_bandit_agents.rl.folder import SETTINGS, Policy, describe_problem
from gp_bandit_agents.rl.saved import TrainedAgent, load_policy
from gp_bandit_agents.training.recipes import SIZES, Recipe, recipe_for
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.points import sobol

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

_EVALUATIONS, _LOG_ENTRIES = 8, 200
_RIVALS = ("orkg", "okg", "gittins", "thompson", "ei")


def train(
    env_id: str,
    algo: str = "ppo",
    *,
    steps: int | None = None,
    seed: int = 0,
    env_kwargs: Mapping[str, object] | None = None,
    out: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    eval_episodes: int = 1000,
    progress: bool | None = None,
    resume: str | Path | TrainedAgent | None = None,
    tensorboard_log: str | Path | None = None,
    callback: object = None,
    device: object = "cpu",
) -> TrainedAgent:
    """Train a policy, and return it as an agent for `compare`. Its `model` is the SB3 model.

    It is scored on the episodes of `EVALUATION_SEED`, which no training seed can produce. The
    weights kept are the last ones, not the best-scoring. Ctrl-C saves them as they stand.

    Args:
        algo: `"ppo"` (the shared network), `"ppo-mlp"`, `"a2c"`, `"dqn"`, `"sac"`,
            `"recurrent-ppo"` or `"recurrent-imitation"`.
        steps: Environment steps, rounded up to whole rollouts. Each algorithm has a default.
        out: A new folder for the policy and its learning curve.
        settings: Overrides for the tuned defaults, such as `{"learning_rate": 1e-3}`. The
            network's size is `width`, or for the stock networks `net_arch` and `lstm_hidden_size`.
        eval_episodes: Episodes for each point of the learning curve, or 0 for no curve.
        resume: A policy or its folder, to train for `steps` more. It is left as it was.
        tensorboard_log: A folder for TensorBoard logs of the losses and the held-out regret.
        callback: A Stable-Baselines3 callback, or a list of them.
        device: Where torch trains, such as `"cuda"`. The policy then plays on the CPU.
    """
    kwargs = registered_arguments(env_id) | dict(env_kwargs or {})
    overrides, earlier = dict(settings or {}), None
    if tensorboard_log is not None:
        overrides["tensorboard_log"] = str(Path(tensorboard_log).expanduser())
    if resume is not None:
        earlier = resume if isinstance(resume, TrainedAgent) else load_policy(resume)
        overrides = _inherited(earlier.settings, algo, overrides) | overrides
        kwargs.setdefault("observation", earlier.observation)
    run = _Run(checked_id(env_id), algo, kwargs, overrides, seed, earlier)
    steps = run.recipe.steps if steps is None else checks.integer("steps", steps, 1)
    checks.integer("eval_episodes", eval_episodes, 0)
    require_extra("rl", "Training")
    from gp_bandit_agents.training import models

    run.callbacks, run.device = models.checked_callbacks(callback), models.checked_device(device)
    if out is None:
        return run.learn(steps, eval_episodes, progress, None)
    folder = Path(out).expanduser()
    if (folder / SETTINGS).exists():
        raise ValueError(f"{folder} already holds a policy, and is left as it was: choose another.")
    require_free_or(folder, SETTINGS)
    with locked(folder):
        return run.learn(steps, eval_episodes, progress, folder)


def _inherited(saved: Record, algo: str, given: Record) -> Record:
    """A resumed policy's settings. It may be anyone's, so it cannot name a path."""
    if saved["algo"] != algo:
        raise ValueError(
            f"The policy to resume was trained with algo={saved['algo']!r}: give that."
        )
    training = saved["training"] if isinstance(saved.get("training"), dict) else {}
    numbers: Record = {name: x for name, x in training.items() if isinstance(x, int | float)}
    sizes = {name: x for name, x in saved["network_settings"].items() if name in SIZES}
    if (teacher := str(training.get("teacher", ""))).partition(":")[0] in CATALOG:
        numbers["teacher"] = teacher
    elif teacher and "teacher" not in given:
        warnings.warn(f"The teacher {teacher!r} is not built in, so give it again.", stacklevel=3)
    return numbers | sizes | {"deterministic": saved["deterministic"]}


def _training_kwargs(recipe: Recipe, env_id: str, problem: Problem) -> Record:
    kwargs: Record = {"observation": recipe.observation}
    if "track_regret" in default_arguments(env_id):
        kwargs["track_regret"] = False
    if problem.n_actions is None and not recipe.symmetric_actions:
        (dim,) = problem.actions.shape
        kwargs["candidates"] = {1: 51, 2: 15}.get(dim) or sobol(8, dim)
    return kwargs


class _Run:
    def __init__(
        self,
        env_id: str,
        algo: str,
        env_kwargs: Record,
        settings: Record,
        seed: int,
        earlier: TrainedAgent | None,
    ) -> None:
        self.env_id, self.algo, self.earlier = env_id, algo, earlier
        self.callbacks: list[Any] = []
        self.device: object = "cpu"
        self.seed = checks.integer("seed", seed, 0, 2**32 - 1)
        # The observation is the policy's own affair, and the game that it is scored on has none.
        self.env_kwargs = {
            name: value for name, value in env_kwargs.items() if name != "observation"
        }
        env = make_env(env_id, self.env_kwargs)
        game = env.game
        self._described = describe_arguments(
            self.env_kwargs, env.content_hashes(), keep_paths=False
        )
        self.problem = game.problem
        self.measure = measure_name(game.goal.name, game.truth.tracks_regret)
        self.recipe = recipe_for(algo, self.problem, settings, env_kwargs.get("observation"))
        self.training_kwargs = self.env_kwargs | _training_kwargs(self.recipe, env_id, self.problem)
        self.training_env = make_env(env_id, self.training_kwargs)
        self.curve: list[dict[str, float]] = []
        self.rivals: dict[str, float] = {}
        if earlier is not None:
            earlier.start(self.problem, np.zeros(1, np.uint64))  # refuses or warns of another game
            if earlier.settings.get("env_kwargs") == self._described:
                self.curve += earlier.settings.get("learning_curve", [])

    def agent(self, model: BaseAlgorithm, interrupted: bool = False) -> TrainedAgent:
        from gp_bandit_agents.training.models import weights_of

        recipe = self.recipe
        settings = {
            "algo": self.algo,
            "env_id": self.env_id,
            "env_kwargs": self._described,
            "seed": self.seed,
            "earlier_seeds": sorted(self.earlier.training_seeds()) if self.earlier else [],
            "earlier_truths": self.earlier.training_truths() if self.earlier else [],
            "steps": int(model.num_timesteps),
            "interrupted": interrupted,
            "learner": recipe.learner,
            "network": recipe.network,
            "network_settings": recipe.network_settings,
            "observation": recipe.observation,
            "observation_size": math.prod(model.observation_space.shape or ()),
            "context_size": self.problem.context_size,
            "sorted_arms": recipe.sorted_arms,
            "symmetric_actions": recipe.symmetric_actions,
            "deterministic": recipe.deterministic,
            "training": describe(
                {
                    "num_envs": recipe.num_envs,
                    "reward_scale": recipe.reward_scale,
                    **recipe.settings,
                }
            ),
            "learning_curve": list(self.curve),
            "measure": self.measure,
            "rivals": self.rivals,
            "libraries": library_versions(),
            "problem": describe_problem(self.training_env.problem),
        }
        return TrainedAgent(Policy(settings, weights_of(model)))

    def _compare(self, agents: Iterable[object], episodes: int) -> Results:
        return compare(
            self.env_id, agents, episodes=episodes, env_kwargs=self.env_kwargs, progress=False
        )

    def _evaluate(self, model: BaseAlgorithm, episodes: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Agent 'policy': It has seen")  # as a curve must
            row = self._compare({"policy": self.agent(model)}, episodes).summary_table().iloc[0]
        point = {name: float(row[name]) for name in ("mean", "ci_low", "ci_high")}
        point = {name: point["mean"] if math.isnan(x) else x for name, x in point.items()}
        self.curve.append({"steps": int(model.num_timesteps), **point})
        model.logger.record(f"eval/{self.measure.replace(' ', '_')}", point["mean"])

    def _score_rivals(self, episodes: int) -> None:
        """ORKG where it can play, and the best of the other classical agents."""
        names = names_that_play(self.problem, _RIVALS)
        results = self._compare(names, episodes)
        means = results.summary_table()["mean"]
        others = means.drop("orkg", errors="ignore")
        best = others.idxmin() if results.main_measure == "regret" else others.idxmax()
        self.rivals = {name: float(means[name]) for name in names if name in ("orkg", best)}

    def learn(
        self, steps: int, episodes: int, progress: bool | None, folder: Path | None
    ) -> TrainedAgent:
        from gp_bandit_agents.training import models

        with models.one_thread():
            model = models.build_model(
                self.recipe, self.env_id, self.training_kwargs, self.seed, self.device
            )
            if self.earlier is not None:
                models.resume(model, self.earlier.policy.weights, self.earlier.settings["steps"])
            start = last = model.num_timesteps
            finished = False
            try:
                # Ctrl-C waits for the next step, because compiling or importing can swallow it.
                with (
                    interrupts_deferred() as interrupts,
                    progress_bar(f"{self.algo} on {self.env_id}", steps, progress) as advance,
                ):
                    self._save(model, folder, finished)

                    def on_step(now: int) -> None:
                        nonlocal last
                        if interrupts:
                            interrupts.clear()
                            raise KeyboardInterrupt
                        advance(now - last)
                        before, done, last = last - start, now - start, now
                        if episodes and _passes_a_mark(before, done, steps, _EVALUATIONS):
                            self._evaluate(model, episodes)
                            self._save(model, folder, finished)  # in case the run is killed
                        if _passes_a_mark(before, done, steps, _LOG_ENTRIES):
                            model.dump_logs()

                    models.learn(model, steps, self.algo, on_step, self.callbacks)
                finished = True
                if episodes:
                    self._evaluate(model, episodes)
                    self._score_rivals(episodes)
                if model.verbose or model.tensorboard_log:
                    model.dump_logs()
            finally:
                self._save(model, folder, finished)
        agent = self.agent(model)
        agent.trained_model = model
        return agent

    def _save(self, model: BaseAlgorithm, folder: Path | None, finished: bool) -> None:
        if folder is not None:
            with interrupts_deferred():
                policy = self.agent(model, interrupted=not finished).policy
                policy.save(folder)
                if self.curve:
                    from gp_bandit_agents.training.learning_curve import save_curve

                    save_curve(policy.settings, folder)


def _passes_a_mark(before: int, done: int, steps: int, parts: int) -> bool:
    """Whether one of the marks that cut a run into equal parts lies in this stretch of it."""
    return done < steps and before * parts // steps < done * parts // steps

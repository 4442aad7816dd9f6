"""`train`: from an environment id to a policy folder."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.show.statistics import measure_name
from gp_bandit_agents.benchmark.store.folder import locked, require_free_or
from gp_bandit_agents.common import files
from gp_bandit_agents.common.describe import describe, library_versions
from gp_bandit_agents.common.environments import (
    checked_id,
    default_arguments,
    make_env,
    registered_arguments,
)
from gp_bandit_agents.common.interrupts import interrupts_deferred
from gp_bandit_agents.common.progress import progress_bar
from gp_bandit_agents.core.catalog import CATALOG
from gp_bandit_agents.rl.extra import require_rl
from gp_bandit_agents.rl.folder import SETTINGS, Policy, describe_problem
from gp_bandit_agents.rl.recipes import Recipe, recipe_for
from gp_bandit_agents.rl.saved import TrainedAgent
from gp_bandit_envs import checks
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.points import sobol

_EVALUATIONS = 8
_RIVALS = ("orkg", "okg", "gittins", "thompson", "ei")


def train(
    env_id: str,
    algo: str = "ppo",
    *,
    steps: int | None = None,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    eval_episodes: int = 1000,
    progress: bool | None = None,
) -> TrainedAgent:
    """Train a policy, and return it as an agent for `compare`.

    It is scored on the episodes of `EVALUATION_SEED`, which no training seed can produce. The
    weights kept are the last ones, not the best-scoring. Ctrl-C saves them as they stand.

    Args:
        algo: `"ppo"` (the shared network), `"ppo-mlp"`, `"a2c"`, `"dqn"`, `"sac"` or
            `"recurrent-ppo"`.
        steps: Environment steps, rounded up to whole rollouts. Each algorithm has a default.
        out: A new folder for the policy and its learning curve.
        settings: Overrides for the tuned defaults, such as `{"learning_rate": 1e-3}`.
        eval_episodes: Episodes for each point of the learning curve, or 0 for no curve.
    """
    kwargs = registered_arguments(env_id) | dict(env_kwargs or {})
    run = _Run(checked_id(env_id), algo, kwargs, dict(settings or {}), seed)
    steps = run.recipe.steps if steps is None else checks.integer("steps", steps, 1)
    checks.integer("eval_episodes", eval_episodes, 0)
    require_rl("Training")
    if out is None:
        return run.learn(steps, eval_episodes, progress, None)
    folder = Path(out).expanduser()
    if (folder / SETTINGS).exists():
        raise ValueError(f"{folder} already holds a policy, and is left as it was: choose another.")
    require_free_or(folder, SETTINGS)
    with locked(folder):
        return run.learn(steps, eval_episodes, progress, folder)


def _training_kwargs(recipe: Recipe, env_id: str, problem: Problem) -> dict[str, Any]:
    kwargs: dict[str, Any] = {"observation": recipe.observation}
    if "track_regret" in default_arguments(env_id):
        kwargs["track_regret"] = False
    if problem.n_actions is None and not recipe.symmetric_actions:
        (dim,) = problem.action_shape
        kwargs["candidates"] = {1: 51, 2: 15}.get(dim) or sobol(8, dim)
    return kwargs


class _Run:
    def __init__(
        self,
        env_id: str,
        algo: str,
        env_kwargs: dict[str, Any],
        settings: dict[str, Any],
        seed: int,
    ) -> None:
        self.env_id, self.algo = env_id, algo
        self.seed = checks.integer("seed", seed, 0, 2**32 - 1)
        # The observation is the policy's own affair, and the game that it is scored on has none.
        self.env_kwargs = {
            name: value for name, value in env_kwargs.items() if name != "observation"
        }
        game = make_env(env_id, self.env_kwargs)._game
        self.problem = game.problem
        self.measure = measure_name(game.goal.name, game.truth.tracks_regret)
        self.recipe = recipe_for(algo, self.problem, settings, env_kwargs.get("observation"))
        self.training_kwargs = self.env_kwargs | _training_kwargs(self.recipe, env_id, self.problem)
        self.training_env = make_env(env_id, self.training_kwargs)
        self.curve: list[dict[str, float]] = []
        self.rivals: dict[str, float] = {}

    def agent(self, model: Any, interrupted: bool = False) -> TrainedAgent:
        from gp_bandit_agents.rl.models import weights_of

        recipe = self.recipe
        settings = {
            "algo": self.algo,
            "env_id": self.env_id,
            "env_kwargs": describe(self.env_kwargs),
            "seed": self.seed,
            "steps": int(model.num_timesteps),
            "interrupted": interrupted,
            "learner": recipe.learner,
            "network": recipe.network,
            "network_settings": recipe.network_settings,
            "observation": recipe.observation,
            "observation_size": int(model.observation_space.shape[0]),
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

    def _compare(self, agents: Any, episodes: int) -> Results:
        return compare(
            self.env_id, agents, episodes=episodes, env_kwargs=self.env_kwargs, progress=False
        )

    def _evaluate(self, model: Any, episodes: int) -> None:
        row = self._compare({"policy": self.agent(model)}, episodes)._summary().iloc[0]
        point = {name: float(row[name]) for name in ("mean", "ci_low", "ci_high")}
        point = {name: point["mean"] if math.isnan(x) else x for name, x in point.items()}
        self.curve.append({"steps": int(model.num_timesteps), **point})

    def _score_rivals(self, episodes: int) -> None:
        """ORKG where it can play, and the best of the other classical agents."""
        names = [name for name in _RIVALS if CATALOG[name]._plays(self.problem)]
        results = self._compare(names, episodes)
        means = results._summary()["mean"]
        others = means.drop("orkg", errors="ignore")
        best = others.idxmin() if results._main_measure == "regret" else others.idxmax()
        self.rivals = {name: float(means[name]) for name in names if name in ("orkg", best)}

    def learn(
        self, steps: int, episodes: int, progress: bool | None, folder: Path | None
    ) -> TrainedAgent:
        from gp_bandit_agents.rl import models

        with models.one_thread():
            model = models.build_model(self.recipe, self.env_id, self.training_kwargs, self.seed)
            finished = False
            try:
                # Ctrl-C waits for the next step, because compiling or importing can swallow it.
                with (
                    interrupts_deferred() as interrupts,
                    progress_bar(f"{self.algo} on {self.env_id}", steps, progress) as advance,
                ):
                    self._save(model, folder, finished)

                    def on_step(done: int) -> None:
                        if interrupts:
                            interrupts.clear()
                            raise KeyboardInterrupt
                        advance(self.recipe.num_envs)
                        due = (len(self.curve) + 1) * steps / _EVALUATIONS
                        if episodes and due <= done < steps:
                            self._evaluate(model, episodes)
                            self._save(model, folder, finished)  # in case the run is killed

                    models.learn(model, steps, on_step)
                finished = True
                if episodes:
                    self._evaluate(model, episodes)
                    self._score_rivals(episodes)
            finally:
                self._save(model, folder, finished)
        return self.agent(model)

    def _save(self, model: Any, folder: Path | None, finished: bool) -> None:
        if folder is not None:
            with interrupts_deferred():
                self.agent(model, interrupted=not finished).policy.save(folder)
                self._save_curve(folder)

    def _save_curve(self, folder: Path) -> None:
        if not self.curve:
            return
        from gp_bandit_agents.benchmark.show.exports import save_figure
        from gp_bandit_envs.rendering import style

        names = ("steps", "mean", "ci_low", "ci_high")
        lines = [",".join(names), *(",".join(str(p[name]) for name in names) for p in self.curve)]
        files.write_atomically(folder / "learning_curve.csv", "\n".join([*lines, ""]).encode())
        steps, mean, low, high = ([point[name] for point in self.curve] for name in names)
        figure = style.new_figure()
        axes = figure.subplots()
        handles = axes.plot(steps, mean, "o-", color=style.BLUE)
        axes.fill_between(steps, low, high, color=style.BLUE, alpha=0.2, lw=0)
        for number, level in enumerate(self.rivals.values(), 1):
            handles.append(axes.axhline(level, color=style.line_style(number)["color"], ls="--"))
        if self.measure == "regret":
            axes.set_ylim(bottom=0)
        y = f"mean {self.measure} on held-out episodes"
        style.finish(axes, f"{self.env_id}, training seed {self.seed}", "training steps", y)
        style.legend(axes, handles, [self.algo, *self.rivals])
        save_figure(figure, folder / "learning_curve.png")

"""`rollouts`: an agent's episodes as arrays, for offline and in-context learning."""

import math
from collections.abc import Mapping

import numpy as np

from gp_bandit_agents.benchmark.compare import Comparison
from gp_bandit_agents.benchmark.dataset import Rollouts
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent, labelled_agent
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import SeededGame, groups, in_batches, play_batch
from gp_bandit_agents.common.describe import library_versions
from gp_bandit_agents.common.progress import progress_bar
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import caveats, checks
from gp_bandit_envs.arrays import Actions, Floats, Ints, Record
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.core.observers import observation_size
from gp_bandit_envs.numerics.streams import LAST_EPISODE

MAX_BYTES = 4 * 10**9
_PER_STEP = ("observations", "actions", "values", "rewards", "scores")


class _Recorder:
    """Writes one batch into its rows of the arrays."""

    def __init__(self, arrays: Record, rows: Ints) -> None:
        self._arrays, self._numbers, self._t = arrays, rows, 0
        # A slice is faster to write through than a list of rows.
        self._rows = slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows

    def decided(self, batch: Batch, player: Player, actions: Actions) -> None:
        arrays, at = self._arrays, (self._rows, self._t)
        arrays["observations"][at], arrays["actions"][at] = batch.observations(), actions
        if "scores" in arrays:
            self._write_per_arm("scores", at, player.scores().T)
        if (episodes := batch.score.episodes).means is not None and (
            episodes.changes or not self._t
        ):
            self._write_per_arm("means", at if episodes.changes else at[:1], episodes.means)

    def _write_per_arm(self, name: str, at: tuple[object, ...], values: Floats) -> None:
        self._arrays[name][*at, : values.shape[1]] = values
        self._arrays[name][*at, values.shape[1] :] = -np.inf

    def paid(self, values: Floats, rewards: Floats) -> None:
        at = (self._rows, self._t)
        self._arrays["values"][at], self._arrays["rewards"][at] = values, rewards
        self._t += 1

    def ended(self, batch: Batch, rows: slice) -> None:
        found: Record = {"final_observations": batch.observations()}
        if (score := batch.score).truth.tracks_regret:
            found |= {"optimum": score.episodes.optimum, "regret": score.regret()}
            found["best_action"] = score.episodes.best_actions()
        if batch.initial_values is not None:
            found["initial_actions"] = batch.initial_actions
            found["initial_values"] = batch.initial_values
        self._arrays["lengths"][self._numbers[rows]] = self._t
        for name, values in found.items():
            self._arrays[name][self._numbers[rows]] = values[rows]


def _scored_points(seeded: SeededGame, entrant: LabelledAgent) -> Actions | range:
    """What the agent's scores are of: the points on the cube, or else a range of the actions."""
    problem, belief = seeded.game.problem, None
    if entrant.is_batched:
        with entrant.playing():
            belief = entrant.agent.start(problem, np.zeros(1, np.uint64)).belief
    if belief is None:
        raise ValueError(
            f"scores=True needs an agent that has scores, such as 'orkg' or a RuleAgent, and "
            f"{entrant.label!r} has none."
        )
    if problem.n_actions is not None:
        return range(problem.n_actions)
    if problem.vary:
        raise ValueError(
            "scores=True needs candidates= under vary, because the points that an agent scores on "
            "the cube differ from game to game."
        )
    return np.asarray(belief.actions_at(np.arange(len(belief.mean))))


def _empty_arrays(seeded: SeededGame, episodes: int, n_scores: int) -> Record:
    problem = seeded.game.problem
    initial, action = problem.n_initial, problem.actions.shape
    steps, size = problem.horizon - initial, observation_size(problem, seeded.observation)
    kind = np.float64 if action else np.int64
    layout: Record = {
        "observations": (np.float32, (steps, size)),
        "final_observations": (np.float32, (size,)),
        "actions": (kind, (steps, *action)),
        "values": (np.float64, (steps,)),
        "rewards": (np.float64, (steps,)),
        "lengths": (np.int64, ()),
        "optimum": (np.float64, ()),
        "best_action": (kind, action),
        "regret": (np.float64, ()),
        "initial_actions": (kind, (initial, *action)),
        "initial_values": (np.float64, (initial,)),
    } | ({"scores": (np.float64, (steps, n_scores))} if n_scores else {})
    if (
        sample := Batch(seeded.game, seeded.game.draw(0, range(1))).score.episodes
    ).means is not None:
        layout["means"] = (np.float64, (steps,) * sample.changes + (problem.n_actions,))
    each = sum(np.dtype(kind).itemsize * math.prod(shape) for kind, shape in layout.values())
    if episodes > (fits := MAX_BYTES // each):
        parts = f"Ask for parts of at most {fits:,}, and begin each at the next with first=."
        raise ValueError(
            f"episodes={episodes:,} would take {episodes * each / 1e9:,.1f} GB of memory, and the "
            f"limit is {MAX_BYTES / 1e9:g} GB. "
            + (parts if fits else "Choose a shorter game or a smaller observation.")
        )
    # In memory a step's episodes lie side by side, which is several times faster to write.
    arrays = {
        name: np.zeros((steps, episodes, *shape[1:]), kind).swapaxes(0, 1)
        if name in _PER_STEP
        else np.zeros((episodes, *shape), kind)
        for name, (kind, shape) in layout.items()
    }
    arrays["optimum"][:] = arrays["regret"][:] = np.nan
    arrays["best_action"][:] = np.nan if action else -1
    return arrays


def rollouts(
    env_id: str,
    agent: object,
    *,
    episodes: int,
    env_kwargs: Mapping[str, object] | None = None,
    seed: int = 0,
    scores: bool = False,
    first: int = 0,
    progress: bool | None = None,
) -> Rollouts:
    """Play an agent through episodes `first`, `first + 1` and so on, and keep every step.

    They are the episodes that `play` and `compare` have under this seed. The default is not the
    seed that those score on, so a learner trained on these is scored on others.

    Args:
        scores: Also keep the agent's score of every action, at every step.
    """
    entrant = labelled_agent(agent)
    comparison = Comparison(env_id, [entrant], episodes, seed, env_kwargs)
    first, seeded = checks.integer("first", first, 0, LAST_EPISODE - episodes), comparison.seeded
    points = _scored_points(seeded, entrant) if checks.flag("scores", scores) else ()
    arrays, horizon = _empty_arrays(seeded, episodes, len(points)), seeded.game.problem.horizon
    task, ends = Task(0, range(first, first + episodes), comparison.sizes[0]), np.array([horizon])
    with (
        caveats.collected(comparison.notes[entrant.label]) as notes,
        in_batches(entrant, task) as batches,
        progress_bar(comparison.env_id, episodes * horizon, progress) as advance,
    ):
        for span in batches:
            for rows, drawn in groups(seeded, entrant, span):
                recorder = _Recorder(arrays, span.start - first + rows)
                play_batch(seeded, entrant, drawn, ends, advance, recorder)
    if "horizon" in seeded.game.problem.vary:  # short episodes were stepped with the long ones
        is_past = np.arange(arrays["values"].shape[1]) >= arrays["lengths"][:, None]
        for name in arrays.keys() & {
            *_PER_STEP,
            *["means"] * (np.ndim(arrays.get("means", 0)) == 3),
        }:
            arrays[name][is_past] = 0
    if isinstance(points, np.ndarray):
        arrays["points"] = points
    record = comparison.setting() | {"first": first, "agent": entrant.record()}
    record |= {"n_actions": seeded.game.problem.n_actions, "libraries": library_versions()}
    record["notes"] = comparison.notes[None] + notes
    drawn = seeded.game.draw(seeded.seed, task.episodes)
    by_owner = {"vary": drawn.told, "truth": drawn.hidden}
    arguments = {f"{owner}.{x}": each[x] for owner, each in by_owner.items() for x in each}
    return Rollouts(**arrays, record=record, arguments=arguments)

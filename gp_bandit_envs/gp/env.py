"""The Gaussian-process environment: its arguments and what they mean."""

from collections.abc import Callable, Mapping, Sequence

from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import GOALS, Best, BestPaidLast, Goal
from gp_bandit_envs.core.tasks import Tasks
from gp_bandit_envs.gp.disguise import DisguisedObjective
from gp_bandit_envs.gp.kernel_choice import DEFAULT_LENGTHSCALE, stated_kernel
from gp_bandit_envs.gp.objectives import OBJECTIVES, Objective
from gp_bandit_envs.gp.points import checked_candidates, checked_points
from gp_bandit_envs.gp.problem import MAX_DIM, GPProblem
from gp_bandit_envs.gp.process import KERNEL_ARGUMENTS
from gp_bandit_envs.gp.tasks import checked_horizon, gp_tasks
from gp_bandit_envs.gp.truth import DrawnFunctions, FixedObjective, GPEpisodes, GPTruth


class GPMaxBanditEnv(BanditEnv):
    """`GPMaxBandit-v0`: find a high value of an unknown function in `horizon` plays.

    Each `reset` draws the function from a Gaussian process on [0, 1]^dim. Action: a point, as
    `Box(0, 1, (dim,))`, or with `candidates` the number of one. The rewards of an episode add up to
    its best value. At the last step `info["regret"]` is the supremum minus that value.

    Args:
        kernel: A name, a kernel object, or with `candidates` any function k(a, b) that maps an
            (m, dim) and an (n, dim) array to an (m, n) covariance.
        lengthscale: One number, or one per axis, for `"rbf"` and the Matérn kernels.
        mean: A number, or a function from an (n, dim) array to n values. It is 0 unless given, and
            `variance` is 1. With your own `function` and neither, the player must learn both.
        candidates: A count of evenly spaced points per axis, or an array of points.
        function: An objective to play in place of draws: `"branin"`, `"hartmann3"`,
            `"hartmann6"`, or a function from an (n, dim) array to n values.
        disguise: Shift, reflect, permute and rescale a named function anew for each episode.
        optimum: The supremum of your `function`. Without it, a search estimates one.
        observation: `"history"`, `"last"`, or with `candidates` `"posterior"` or `"relative"`.
        reward: `"improvement"` pays the first value and each rise; `"terminal"` pays at the end.
        track_regret: False spares the search for the supremum.
        noise_sd: The normal noise on each value that the player sees.
        goal: `"best"` counts the best true value played, `"total"` every value, and `"choice"` the
            true value of what looks best at the end.
        n_initial: Rounds that `reset` plays at uniform points, and lists in `info["initial"]`.
        vary: Arguments to draw for each episode and tell the player: `horizon`, `noise_sd`,
            `kernel`, `lengthscale`, `variance`. Each is a scipy distribution, a list or a constant.
        truth: What really generates an episode, which is never told: any of those but `horizon`.
    """

    def __init__(
        self,
        dim: int = 1,
        horizon: int = 10,
        kernel: str | Callable[[Floats, Floats], ArrayLike] = "rbf",
        lengthscale: float | Sequence[float] = DEFAULT_LENGTHSCALE,
        variance: float | None = None,
        mean: float | Callable[[Floats], ArrayLike] | None = None,
        candidates: ArrayLike | None = None,
        function: str | Callable[[Floats], ArrayLike] | None = None,
        optimum: float | None = None,
        observation: str = "history",
        reward: str = "improvement",
        track_regret: bool = True,
        render_mode: str | None = None,
        *,
        noise_sd: float = 0.0,
        goal: str = "best",
        n_initial: int = 0,
        disguise: bool = False,
        vary: Mapping[str, object] | None = None,
        truth: Mapping[str, object] | None = None,
        **unknown: object,
    ) -> None:
        self.refuse_unknown(unknown)
        dim = checks.integer("dim", dim, 1, MAX_DIM)
        horizon = checked_horizon(horizon)
        scoring = _goal(goal, reward)
        track_regret = checks.flag("track_regret", track_regret)
        if optimum is not None:
            optimum = checks.number("optimum", optimum)
            if not callable(function):
                raise ValueError(f"optimum={optimum} is allowed only with a function of your own.")
        if function is not None and not callable(function):
            name, function = function, OBJECTIVES[checks.one_of("function", function, OBJECTIVES)]
            if dim not in (1, function.dim):
                raise ValueError(f"dim={dim} is not allowed: function={name!r} has {function.dim}.")
            dim = function.dim
        if checks.flag("disguise", disguise) and not isinstance(function, Objective):
            raise ValueError("disguise=True needs a named function, as in function='branin'.")
        points = None if candidates is None else checked_candidates(candidates, dim)
        prior = stated_kernel(
            kernel, lengthscale, 1.0 if variance is None else variance, dim, horizon, points
        )
        is_stated = mean is not None or variance is not None
        mean = 0.0 if mean is None else mean
        stated = GPProblem(
            dim=dim,
            horizon=horizon,
            kernel=prior,
            knows_scale=is_stated or function is None or isinstance(function, Objective),
            mean=mean if callable(mean) else checks.number("mean", mean),
            candidates=points,
            noise_sd=checks.number("noise_sd", noise_sd, 0),
            n_initial=checks.integer("n_initial", n_initial, 0),
            goal=goal,
        )
        problem, tasks, kernels = gp_tasks(stated, vary, truth)
        tasks.require_room(problem)
        if function is not None:
            _require_fixed_function(tasks)
        made: GPTruth
        if function is None:
            made = DrawnFunctions(problem, tasks, track_regret, kernels)
        elif disguise and isinstance(function, Objective):
            made = DisguisedObjective(problem, tasks, track_regret, function)
        else:
            made = FixedObjective(problem, tasks, track_regret, function, optimum)
        super().__init__(Game(problem, made, scoring), observation, render_mode)

    def function(self, points: ArrayLike) -> Floats:
        """The current episode's function on an (n, dim) array. It uses up no round."""
        episodes, problem = self.score().episodes, self.problem
        assert isinstance(episodes, GPEpisodes)
        assert isinstance(problem, GPProblem)
        return episodes.function(checked_points("points", points, problem.dim), self.row)


def _goal(name: str, reward: str) -> type[Goal]:
    goal = GOALS[checks.one_of("goal", name, GOALS)]
    if reward == "expected-regret":
        raise ValueError("reward='expected-regret' is for arms, and not for the GP.")
    if checks.one_of("reward", reward, ("improvement", "terminal")) == "improvement":
        return goal
    if name == "total":
        raise ValueError(
            "reward='terminal' is not allowed with goal='total', which pays each value."
        )
    return BestPaidLast if goal is Best else goal


def _require_fixed_function(tasks: Tasks) -> None:
    for name in tasks.hidden.keys() & KERNEL_ARGUMENTS:
        raise ValueError(f"truth[{name!r}] is not allowed with function=, which is the truth.")
    if "variance" in tasks.vary:
        raise ValueError("vary['variance'] is not allowed with function=, whose spread is fixed.")

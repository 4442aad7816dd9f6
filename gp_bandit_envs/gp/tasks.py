"""`vary` and `truth` on the GP."""

import functools
from dataclasses import replace

from gp_bandit_envs import checks
from gp_bandit_envs.core.distributions import Check, Choice, is_scipy, listed
from gp_bandit_envs.core.tasks import Tasks, distributions, entries, naming
from gp_bandit_envs.gp.kernel import LONGEST, SHORTEST, Kernel
from gp_bandit_envs.gp.kernel_choice import other_kernel, require_lengthscale
from gp_bandit_envs.gp.kernels import Bumps, Tabulated
from gp_bandit_envs.gp.problem import GPProblem
from gp_bandit_envs.gp.process import KERNEL_ARGUMENTS

checked_horizon = functools.partial(checks.integer, "horizon", low=1, high=2_000)
_NAMES = ("horizon", "noise_sd", *KERNEL_ARGUMENTS)


def gp_tasks(
    stated: GPProblem, vary: object, truth: object
) -> tuple[GPProblem, Tasks, tuple[Kernel, ...]]:
    """The largest game's problem, what is drawn, and the kernels that really generate episodes."""

    def scales(value: object) -> object:
        return checks.number_or_each("lengthscale", value, stated.dim, "axis", SHORTEST, LONGEST)

    rules: dict[str, Check] = {
        "horizon": checked_horizon,
        "noise_sd": lambda value: checks.number("noise_sd", value, 0),
        "lengthscale": scales,
        "variance": lambda value: checks.number("variance", value, 1e-20, 1e20),
    }
    given = {"vary": entries("vary", vary, _NAMES), "truth": entries("truth", truth, _NAMES)}
    drawn, kernels = {}, {}
    latest: tuple[Kernel, ...] = (stated.kernel,)
    for owner, own in given.items():
        drawn[owner] = distributions(owner, {k: own[k] for k in own if k != "kernel"}, rules)
        if "kernel" in own:
            with naming(owner, "kernel"):
                if is_scipy(own["kernel"]):
                    raise ValueError("it must be a list of kernels, or one.")
                latest = tuple(other_kernel(each, stated) for each in listed(own["kernel"]))
            drawn[owner]["kernel"] = Choice(list(range(len(latest))))
        kernels[owner] = latest
        if "lengthscale" in own:
            with naming(owner, "lengthscale"):
                require_lengthscale(latest)
        if owner == "truth" and not all(isinstance(x, str) for x in listed(own.get("kernel", ""))):
            for name in given["vary"].keys() & {"lengthscale", "variance"} - own.keys():
                raise ValueError(
                    f"vary[{name!r}] would replace that of the kernel object in truth: give the "
                    f"kernel by name, and set truth[{name!r}] if the told one is not to be true."
                )
        names = given["vary"].keys() | own.keys()
        if "variance" in names and any(isinstance(each, Tabulated) for each in latest):
            raise ValueError("variance cannot be drawn for your own kernel, which has its own.")
        if "horizon" in names and any(isinstance(each, Bumps) for each in latest):
            raise ValueError("horizon cannot vary with kernel='bumps', whose cells it sets.")
    tasks, frame = Tasks(drawn["vary"], drawn["truth"]), stated
    if tasks.vary:
        frame = replace(
            stated,
            horizon=tasks.largest("horizon", stated.horizon),
            noise_sd=float(tasks.largest("noise_sd", stated.noise_sd)),
            kernel=kernels["vary"][0],
            kernel_choices=kernels["vary"],
            vary=given["vary"],
        )
    return frame, tasks, kernels["truth"]

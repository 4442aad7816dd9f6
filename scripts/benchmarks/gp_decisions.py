"""One GP decision beside BoTorch's: D = 2, RBF with l = 0.2, 10 observations, one core."""

import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement, qKnowledgeGradient, qMultiStepLookahead
from botorch.acquisition.analytic import ExpectedImprovement
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch import kernels, means, settings

from gp_bandit_agents import make_agent, play
from gp_bandit_envs import GPMaxBanditEnv

STATES = 100
SLOW_STATES = 3  # BoTorch takes seconds for KG and lookahead


def peer_model(points: Any, values: Any) -> Any:
    kernel = kernels.RBFKernel().double()
    kernel.lengthscale = 0.2
    y = torch.tensor(values)[:, None]
    return SingleTaskGP(
        torch.tensor(points),
        y,
        torch.full_like(y, 1e-10),
        covar_module=kernel,
        mean_module=means.ZeroMean(),
        outcome_transform=None,
    ).eval()


def acquisition(name: str, model: Any, best: float) -> Any:
    if name == "ei":
        return LogExpectedImprovement(model, best)
    if name == "kg":
        return qKnowledgeGradient(model, num_fantasies=64)

    def incumbent(model: Any, X: Any) -> dict[str, Any]:
        return {"best_f": model.train_targets.max(dim=-1, keepdim=True).values}

    return qMultiStepLookahead(
        model,
        batch_sizes=[1],
        num_fantasies=[16],
        valfunc_cls=[ExpectedImprovement] * 2,
        valfunc_argfacs=[incumbent] * 2,
    )


def peer_decision(name: str, points: Any, values: Any) -> Any:
    rule = acquisition(name, peer_model(points, values), values.max())
    q = rule.get_augmented_q_batch_size(1) if name == "lookahead" else 1
    cube = torch.tensor([[0.0, 0.0], [1.0, 1.0]], dtype=torch.float64)
    return optimize_acqf(rule, cube, q=q, num_restarts=10, raw_samples=256)[0][0].numpy()


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def main() -> None:
    env = GPMaxBanditEnv(dim=2, lengthscale=0.2, horizon=20)
    # Half the states come from random play, and half from EI's own, which has narrower peaks.
    games = [play(env, ("random", "ei")[i % 2], episode=i) for i in range(STATES)]
    states = [(game.actions[:10], game.values[:10]) for game in games]
    for name, count in (("ei", STATES), ("kg", SLOW_STATES), ("lookahead", SLOW_STATES)):
        agent, ours, theirs, ratios = make_agent(name), [], [], []
        for points, values in states[:count]:
            agent.reset(env.problem, 0, list(zip(points[:-1], values[:-1], strict=True)))
            agent.act(None)  # compiles, the first time
            update_time = timed(agent.update, points[-1], values[-1])[1]
            own, act_time = timed(agent.act, None)
            other, peer_time = timed(peer_decision, name, points, values)
            ours.append(update_time + act_time)
            theirs.append(peer_time)
            judge = acquisition("ei", peer_model(points, values), values.max())
            log_ei = judge(torch.tensor(np.array([own, other]))[:, None]).detach().numpy()
            ratios.append(np.exp(log_ei[0] - log_ei[1]))
        own_time, peer_time = statistics.median(ours), statistics.median(theirs)
        print(
            f"{name}: {own_time * 1e3:.2f} ms to update and act, BoTorch {peer_time:.3f} s, "
            f"{peer_time / own_time:.0f} times as fast"
        )
        if name == "ei":
            close, better = np.mean(np.array(ratios) >= 0.99), np.mean(np.array(ratios) > 1.01)
            print(
                f"  within 1% of BoTorch's EI or better: {close:.1%}; over 1% better: {better:.1%}"
            )


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    with settings.min_fixed_noise(double_value=1e-10):
        main()

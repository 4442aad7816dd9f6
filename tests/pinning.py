"""What a release does, read through its public interface alone.

`python tests/pinning.py FOLDER`, run on a release, writes the samples that `test_release.py`
holds every later version to. A sample is never made again by a later version.
"""

import importlib
import inspect
import json
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium as gym
import typer

from gp_bandit_agents import AGENT_NAMES, compare, make_agent, play
from gp_bandit_agents.cli.app import app
from gp_bandit_envs import ENV_IDS, SortedArms, SymmetricActions
from support import BERNOULLI, GAUSSIAN, GP, SUBSET, RoundRobin

COVARIANCE = [[2, 1, 0.5], [1, 1.5, 0.2], [0.5, 0.2, 1]]
GAMES = {
    "gaussian": (GAUSSIAN, {}),
    "uneven": (GAUSSIAN, {"n_arms": 3, "horizon": 30, "noise_sd": [1, 2, 0], "prior_sd": [1, 3, 2]}),
    "fixed": (GAUSSIAN, {"means": [0, 0.5, 1, 0.9], "clip": (-1, 2), "horizon": 40}),
    "correlated": (GAUSSIAN, {"n_arms": 3, "prior_cov": COVARIANCE, "horizon": 20}),
    "subset": (SUBSET, {}),
    "bernoulli": (BERNOULLI, {}),
    "fixed-bernoulli": (BERNOULLI, {"means": [0.2, 0.5, 0.6], "horizon": 40}),
    "gp": (GP, {}),
    "candidates": (GP, {"candidates": 21, "kernel": "matern32", "lengthscale": 0.2, "mean": 1.0}),
    "plane": (GP, {"dim": 2, "kernel": "matern52", "lengthscale": [0.2, 0.4], "horizon": 6}),
    "four-dimensions": (GP, {"dim": 4, "lengthscale": 0.5, "variance": 4.0, "horizon": 4}),
    "matern12": (GP, {"kernel": "matern12", "horizon": 5}),
    "brownian": (GP, {"kernel": "brownian", "horizon": 5}),
    "bridge": (GP, {"kernel": "bridge", "horizon": 5}),
    "bumps": (GP, {"kernel": "bumps", "horizon": 5}),
    "branin": (GP, {"function": "branin", "lengthscale": 0.3, "horizon": 5}),
}  # fmt: skip
WITH_PARAMETERS = (
    "orkg:delta=0.1,kappa_r=0.2", "okg:discount=0.9", "kg:correlated=false", "ucb:noise_sd=1",
    "thompson:noise_sd=2,prior_mean=1,prior_sd=0.5", "epsilon-greedy:epsilon=0.5",
    "kl-ucb:noise_sd=1", "exp3pp:reward_range=[-1,1],c=0.001", "gp-ucb:beta=4", "ei:candidates=5",
)  # fmt: skip
LAYOUTS = {
    f"{game} {kind}{f' {wrapper.__name__}' if wrapper else ''}": (game, kind, wrapper)
    for game, kinds, wrapper in [
        *((game, "posterior history last", None) for game in ("uneven", "fixed", "subset", "bernoulli", "candidates")),
        ("plane", "history last", None),
        ("uneven", "posterior", SortedArms),
        ("plane", "history", SymmetricActions),
    ]
    for kind in kinds.split()
}  # fmt: skip
PACKAGES = ("gp_bandit_envs", "gp_bandit_agents", "gp_bandit_agents.rl", "gp_bandit_agents.labs")
ZIP_GAME = {"n_arms": 4, "horizon": 12}
STORED = {"env_id": GAUSSIAN, "env_kwargs": {"horizon": 20}, "episodes": 40, "batch_size": 10}


def stored_agents():
    return {"orkg": "orkg", "tuned": "okg:discount=0.9", "ppo": "ppo", "mine": RoundRobin(3)}


def actions_of(game, agent):
    env = gym.make(GAMES[game][0], **GAMES[game][1])
    episodes = [play(env, agent, episode=number) for number in (0, 1)]
    return {
        "actions": [episode.actions.tolist() for episode in episodes],
        "regret": [episode.regret for episode in episodes],
    }


def players_of(game):
    problem = gym.make(GAMES[game][0], **GAMES[game][1]).unwrapped.problem
    for name in (*AGENT_NAMES, *WITH_PARAMETERS):
        try:
            make_agent(name).reset(problem)
        except ValueError:
            continue
        yield name


def observations_of(layout):
    game, kind, wrapper = LAYOUTS[layout]
    env = gym.make(GAMES[game][0], **GAMES[game][1] | {"observation": kind, "horizon": 4})
    env = wrapper(env) if wrapper else env
    observations, rewards = [env.reset(seed=5)[0].tolist()], []
    for turn in (2, 0, 2, 1):
        observation, reward, *_ = env.step([turn / 4, 0.3] if env.action_space.shape else turn)
        observations.append(observation.tolist())
        rewards.append(reward)
    return {"observations": observations, "rewards": rewards}


def _parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    listed = [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in found
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    options = getattr(function, "option_names", ())  # a rule takes those of its belief as keywords
    return listed + [[name, "KEYWORD_ONLY", repr(function.defaults()[name])] for name in options]


def _members(kind):
    """The public names that this project's own classes give to one of them."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("gp_bandit_")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def interface():
    """Every public name, member and command, with its arguments as [name, kind, default]."""
    found = {f"id {name}": [] for name in (*ENV_IDS, *AGENT_NAMES)}
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            value = getattr(module, name)
            found[f"{package}.{name}"] = _parameters(value)
            for member in _members(value) if isinstance(value, type) else ():
                method = getattr(value, member, None)
                found[f"{package}.{name}.{member}"] = _parameters(method) * inspect.isfunction(
                    method
                )
    top = typer.main.get_command(app)
    for name, command in {"": top, **top.commands}.items():
        found[f"gp-bandit {name}".strip()] = [
            [flag, "KEYWORD_ONLY" if flag.startswith("-") else "POSITIONAL_ONLY", None if p.required else repr(p.default)]
            for p in command.params
            for flag in p.opts
        ]  # fmt: skip
    return found


def _write_zip(path):
    from stable_baselines3 import PPO

    from gp_bandit_agents.rl import BanditVecEnv, SharedPolicy

    # This release takes net_arch and ignores it, so users' files may hold it.
    settings = {"width": 8, "net_arch": [16]}
    env = BanditVecEnv(GAUSSIAN, 16, ZIP_GAME)
    model = PPO(SharedPolicy, env, 3e-3, 12, 96, policy_kwargs=settings, seed=0).learn(2000)
    model.save(path)
    with zipfile.ZipFile(path) as whole:
        parts = {name: whole.read(name) for name in whole.namelist() if name != "system_info.txt"}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as light:
        for name, data in parts.items():
            light.writestr(name, data)
    return [
        play(gym.make(GAUSSIAN, **ZIP_GAME), model, episode=n).actions.tolist() for n in range(4)
    ]


def _write(path, entries):
    lines = [
        f"{json.dumps(name)}: {json.dumps(entry, separators=',:')}"
        for name, entry in entries.items()
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    folder = Path(sys.argv[1])
    folder.mkdir()
    _write(
        folder / "actions.json",
        {f"{game} {name}": actions_of(game, name) for game in GAMES for name in players_of(game)},
    )
    _write(folder / "observations.json", {layout: observations_of(layout) for layout in LAYOUTS})
    _write(folder / "interface.json", interface())
    _write(folder / "shared-policy.json", {"actions": _write_zip(folder / "shared-policy.zip")})
    compare(agents=stored_agents(), out=folder / "results", **STORED)
    (folder / "results/.lock").unlink(missing_ok=True)

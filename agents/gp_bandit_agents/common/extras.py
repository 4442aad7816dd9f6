"""The optional parts of an install, and what to say where one is missing."""

from importlib.util import find_spec

_EXTRAS = {
    "rl": ("Stable-Baselines3", ["torch", "stable_baselines3", "sb3_contrib"]),
    "cluster": ("Dask", ["dask", "distributed"]),
    "labs": ("ipywidgets and anywidget", ["ipywidgets", "anywidget"]),
    "minari": ("Minari", ["minari", "h5py"]),
}


def require_extra(extra: str, purpose: str) -> None:
    name, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise ImportError(
            f'{purpose} needs {name}. In a clone of gp-bandit-envs, run: pip install ".[{extra}]"'
        )

"""The wait for a first result, beside the time that Python takes to import what it needs."""

import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import best_times

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
IMPORTS = ["-c", "import gymnasium, numba, scipy.special"]
COMMANDS = {
    "The README's example": ["-c", re.findall(r"```python\n(.*?)```", README, re.S)[0]],
    "gp-bandit compare": ["-m", "gp_bandit_agents", "compare"],  # which is what scripts/run runs
}


def run(arguments: list[str], *, cached: bool = True) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Installing compiles Python's own bytecode, so no user waits for that.
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        variables |= {} if cached else {"NUMBA_CACHE_DIR": folder}
        command = [sys.executable, *arguments]
        subprocess.run(command, env=variables, cwd=folder, capture_output=True, check=True)


if __name__ == "__main__":
    for name, arguments in COMMANDS.items():
        runs = [functools.partial(run, arguments, cached=cached) for cached in (False, True)]
        first, later, peer = best_times(*runs, functools.partial(run, IMPORTS), rounds=3)
        print(
            f"{name}: {first:.1f} s with nothing compiled and {later:.1f} s afterwards, which is "
            f"{first / peer:.0f} and {later / peer:.0f} times the imports' time",
            flush=True,
        )

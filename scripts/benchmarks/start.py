"""The wait for a first result, as a ratio to the release's in the same run."""

import functools
import subprocess
import sys
import tempfile

from benchmarks.timing import RELEASE, best_times, now_and_at

COMMANDS = {
    "The README's first example": [
        "-c",
        "from gp_bandit_agents import compare;"
        "print(compare('GaussianBandit-v0', ['orkg', 'gittins', 'thompson'], episodes=1000))",
    ],
    "gp-bandit compare": ["-m", "gp_bandit_agents", "compare"],  # which is what scripts/run runs
}


def run(arguments: list[str], variables: dict[str, str], *, cached: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = variables if cached else variables | {"NUMBA_CACHE_DIR": folder}
        # Installing compiles Python's own bytecode, so no user waits for that.
        variables = variables | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, *arguments]
        subprocess.run(command, env=variables, cwd=folder, capture_output=True, check=True)


if __name__ == "__main__":
    with now_and_at(RELEASE) as sides:
        for name, arguments in COMMANDS.items():
            for cached in (False, True):
                runs = [functools.partial(run, arguments, side, cached=cached) for side in sides]
                now, then = best_times(*runs, rounds=3)
                print(
                    f"{name}{'' if cached else ', with nothing compiled'}: {now:.1f} s, "
                    f"{now / then:.2f} of {RELEASE}'s time",
                    flush=True,
                )

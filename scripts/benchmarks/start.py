"""The wait for a command to start, as a ratio to the release's in the same run."""

import functools
import subprocess
import sys
import tempfile

from benchmarks.timing import RELEASE, best_times, now_and_at

COMPARE = "compare GaussianBandit-v0 --agent orkg --agent thompson"


def run(words: str, variables: dict[str, str], *, cached: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = variables if cached else variables | {"NUMBA_CACHE_DIR": folder}
        # Installing compiles Python's own bytecode, so no user waits for that.
        variables = variables | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-m", "gp_bandit_agents", *words.split()]
        subprocess.run(command, env=variables, cwd=folder, capture_output=True, check=True)


if __name__ == "__main__":
    with now_and_at(RELEASE) as sides:
        for words, cached, rounds in (
            ("--help", True, 12),
            (COMPARE, True, 6),
            (COMPARE, False, 5),
        ):
            runs = [functools.partial(run, words, side, cached=cached) for side in sides]
            now, then = best_times(*runs, rounds=rounds)
            print(
                f"gp-bandit {words}{'' if cached else ', with nothing compiled'}: {now:.2f} s, "
                f"{now / then:.2f} of {RELEASE}'s time",
                flush=True,
            )

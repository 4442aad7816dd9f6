"""Install the lowest versions that pyproject.toml allows into the folder given."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path


def install(requirements: list[str], *flags: str) -> None:
    lowest = [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in requirements]
    pip = [sys.executable, "-m", "pip", "install", "-qq", "--only-binary", ":all:"]
    subprocess.run(
        [*pip, "--no-warn-conflicts", "--target", sys.argv[1], *flags, *lowest], check=True
    )


if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    install([*project["dependencies"], *extras["cluster"]])
    install(extras["rl"], "--no-deps")  # torch is large, and the tests' own serves

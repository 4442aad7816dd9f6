"""Install the last commit from a wheel and from a git URL, and run it outside the checkout."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMANDS = (
    "compare GaussianBandit-v0 --episodes 50 --out run",
    "report run",
    "suite arms-v1 --agent ppo-general --episodes 5",
    "suggest --setting temp=20:200 --maximize yield --batch 3",
    "labs course",
)


def check(requirement: str, folder: Path) -> None:
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([programs / "python", "-m", "pip", "install", "-q", requirement], check=True)
    example = (ROOT / "README.md").read_text("utf-8").split("```python")[1].split("```")[0]
    subprocess.run([programs / "python", "-c", example], cwd=folder, check=True)
    for words in COMMANDS:
        command = [str(programs / "gp-bandit"), *words.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print(f"From {requirement}, this ran: gp-bandit {words}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        url = f"git+{ROOT.as_uri()}"
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", place, url]
        subprocess.run(build, check=True)
        check(str(next(Path(place).glob("*.whl"))), Path(place, "wheel"))
        check(url, Path(place, "git"))

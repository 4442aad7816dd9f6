"""The teaching notebooks, and the `check` that their exercises call."""

from gp_bandit_agents.labs.checking import CheckError, check
from gp_bandit_agents.labs.notebooks import write_labs

__all__ = ["CheckError", "check", "write_labs"]

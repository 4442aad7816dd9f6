"""The teaching notebooks, and the `check` that their exercises call."""

from gp_bandit_agents.labs.checking import CheckError, check
from gp_bandit_agents.labs.notebooks import write_labs
from gp_bandit_agents.labs.sliders import with_sliders

__all__ = ["CheckError", "check", "with_sliders", "write_labs"]

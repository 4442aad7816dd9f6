"""`python -m gp_bandit_agents` is the `gp-bandit` command."""

from gp_bandit_agents.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

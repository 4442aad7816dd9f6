"""`gp-bandit list`."""

import inspect
import textwrap


def _detail(name: str, items: list[str]) -> str:
    text = f"{name}: {', '.join(items) or 'none'}"
    return textwrap.fill(
        text, 100, initial_indent=" " * 6, subsequent_indent=" " * 8, break_on_hyphens=False
    )


def _first_line(kind: type) -> str:
    return (inspect.getdoc(kind) or "").splitlines()[0]


def list_all() -> None:
    """Show the environments, kernels, objectives, agents, studies, suites and algorithms.

    \b
    Example:
      gp-bandit list
    """
    from gp_bandit_agents.benchmark.study import shipped_studies
    from gp_bandit_agents.benchmark.suites.tasks import SUITE_NAMES, suite_tasks
    from gp_bandit_agents.catalog import CATALOG, names_that_play
    from gp_bandit_agents.common.environments import default_arguments, make_env
    from gp_bandit_agents.common.specs import format_settings
    from gp_bandit_agents.training.recipes import algorithms
    from gp_bandit_envs import ENV_IDS
    from gp_bandit_envs.gp.kernels import BUILT_IN
    from gp_bandit_envs.gp.objectives import OBJECTIVES

    players = {env_id: names_that_play(make_env(env_id).problem) for env_id in ENV_IDS}
    print("Environments")
    for env_id in (*ENV_IDS, "TableBandit-v0"):
        print(f"  {env_id}\n{_detail('arguments', format_settings(default_arguments(env_id)))}")
    print("\nKernels, for --set kernel=NAME. r is the distance in length scales.")
    for name, kernel in BUILT_IN.items():
        print(f"  {name}: {_first_line(kernel)}")
    print("\nObjectives, for --set function=NAME")
    for name, objective in OBJECTIVES.items():
        print(f"  {name}: a standard test function in {objective.dim} dimensions")
    print("\nAgents, each with what it maximises or plays")
    for name, agent in CATALOG.items():
        shared = getattr(agent, "option_names", ())
        own = {name: default for name, default in agent.defaults().items() if name not in shared}
        print(f"  {name}: {_first_line(agent)}")
        print(_detail("parameters", format_settings(own)))
        if shared:
            print(_detail("of its belief", [name for name in shared if name != "belief"]))
        print(_detail("plays", [env_id for env_id in ENV_IDS if name in players[env_id]]))
    print(
        "  TableBandit-v0 plays as Gaussian arms with one column of text, and otherwise as the GP."
    )
    print(f"\nStudies, for compare\n  {', '.join(shipped_studies())}")
    print("\nSuites, for suite")
    for name in SUITE_NAMES:
        print(f"  {name}\n{_detail('tasks', [task.name for task in suite_tasks(name)])}")
    print(f"\nAlgorithms, for train\n  {', '.join(algorithms())}")

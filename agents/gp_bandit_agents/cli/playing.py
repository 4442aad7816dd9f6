"""`gp-bandit play`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from gp_bandit_agents.cli.options import Settings, Truth, Vary, checked_plot, env_arguments


def _say(text: str) -> None:
    print(textwrap.fill(text, 100, break_on_hyphens=False))


def _ask(prompt: str) -> str | None:
    """None once the player has left."""
    try:
        typed = input(prompt)
    except (EOFError, KeyboardInterrupt):
        print()
        return None
    return None if typed.strip().lower() in ("q", "quit", "exit") else typed


def play(
    env_id: Annotated[str, typer.Argument(help="Such as GaussianBandit-v0 or GPMaxBandit-v0.")],
    settings: Settings = None,
    vary: Vary = None,
    truth: Truth = None,
    seed: Annotated[int | None, typer.Option(help="Default: a new game each time.")] = None,
    episode: Annotated[int, typer.Option(help="Which episode of that seed.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the game here after each move: png, svg or pdf.")
    ] = None,
) -> None:
    """Play a game yourself, with the truth hidden until the end.

    \b
    Example:
      gp-bandit play GaussianBandit-v0 --set n_arms=5 --set horizon=20
    """
    from gp_bandit_agents.benchmark.show.exports import save_figure
    from gp_bandit_agents.benchmark.show.tables import aligned
    from gp_bandit_agents.by_hand.game import HandGame
    from gp_bandit_agents.common.environments import make_env
    from gp_bandit_envs.rendering.drawing import draw

    def show() -> None:
        print(f"\n{game.text()}")
        if plot is not None:
            save_figure(draw(game.scene()), plot)

    checked_plot(plot)
    game = HandGame(make_env(env_id, env_arguments(settings, vary, truth)), seed, episode)
    print(f"{game.aim}\n{game.how_to_type} Type q to stop.")
    show()
    while not game.is_over:
        if (typed := _ask(f"Your move ({game.rounds_left:,} left): ")) is None:
            again = f"--seed {game.seed}" + f" --episode {episode}" * bool(episode)
            _say(f"You stopped early. To begin this game again, give {again}.")
            return
        try:
            _say(game.type(typed))
        except ValueError as error:
            _say(str(error))
        else:
            show()
    best, regrets, remark = game.outcome()
    _say(best)
    print(f"\n{aligned([('player', game.measure), *regrets.items()])}\n")
    _say(remark)

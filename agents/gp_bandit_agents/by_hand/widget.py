"""The game by hand as a notebook widget."""

import base64
import html
from pathlib import Path

import anywidget
import ipywidgets
import traitlets

from gp_bandit_agents.benchmark.show.exports import image
from gp_bandit_agents.by_hand.game import HandGame
from gp_bandit_envs.arrays import Env
from gp_bandit_envs.rendering.drawing import draw

# MathJax would typeset whatever stands between two dollar signs.
_NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'


class _Picture(anywidget.AnyWidget):
    """ipywidgets' own Image cannot say where it was clicked."""

    _esm = Path(__file__).with_name("picture.js").read_text("utf-8")
    png = traitlets.Unicode().tag(sync=True)
    alt = traitlets.Unicode().tag(sync=True)
    clickable = traitlets.Bool().tag(sync=True)


class _MoveBox(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("move.js").read_text("utf-8")
    disabled = traitlets.Bool().tag(sync=True)


class Board:
    def __init__(self, env: Env | str, seed: int | None, episode: int) -> None:
        self._env, self._game = env, HandGame(env, seed, episode)
        self._aim, self._picture, self._news = ipywidgets.HTML(), _Picture(), ipywidgets.HTML()
        self._typed = _MoveBox()
        again = ipywidgets.Button(description="New game")
        self._picture.on_msg(self._on_click)
        self._typed.on_msg(self._on_typing)
        again.on_click(self._begin_another)
        controls = ipywidgets.HBox([self._typed, again])
        legend = ipywidgets.HTML(_legend(self._game.names))
        self.box = ipywidgets.VBox([self._aim, self._picture, controls, self._news, legend])
        self._show("")

    def _on_click(self, _: object, shares: dict[str, float], __: object) -> None:
        pixel = self._figure.transFigure.transform((shares["x"], shares["y"]))
        for axes in self._figure.axes if self._picture.clickable else ():
            # A little beyond the frame still counts, so that an edge can be played.
            if axes.get_label() != "<colorbar>" and axes.bbox.padded(8).contains(*pixel):
                self._show(self._game.click(*axes.transData.inverted().transform(pixel)))
                return

    def _on_typing(self, _: object, typed: dict[str, str], __: object) -> None:
        try:
            if not self._game.is_over:
                self._show(self._game.type(typed["text"]))
        except ValueError as error:
            self._news.value = _paragraph(str(error))

    def _begin_another(self, _: object) -> None:
        self._game = HandGame(self._env, None, 0)
        self._show("")

    def _show(self, news: str) -> None:
        game, scene = self._game, self._game.scene()
        self._figure = draw(scene)
        clicks = "Click the picture to play there, or use the box beneath it. " * game.takes_clicks
        self._aim.value = _paragraph(f"{game.aim} {clicks}{game.how_to_type}")
        with self._picture.hold_sync():
            self._picture.png = base64.b64encode(image(self._figure, "png")).decode()
            self._picture.alt = scene.title
            self._picture.clickable = game.takes_clicks and not game.is_over
        self._typed.disabled = game.is_over
        self._news.value = _paragraph(news) + (_outcome(game) if game.is_over else "")


def _paragraph(text: str) -> str:
    return f'<p {_NO_MATHS} style="line-height: 1.4; max-width: 50em">{html.escape(text)}</p>'


def _legend(names: list[str] | None) -> str:
    """What each number stands for."""
    items = "".join(f"<li>{html.escape(name)}</li>" for name in names or ())
    look = "line-height: 1.4; max-height: 14em; overflow-y: auto; padding-left: 4em"
    return f'<ol start="0" {_NO_MATHS} style="{look}">{items}</ol>' * bool(items)


def _outcome(game: HandGame) -> str:
    truth, regrets, remark = game.outcome()
    rows = "".join(
        f'<tr><td style="padding-right: 2em">{who}</td><td>{regret}</td></tr>'
        for who, regret in {"<b>player</b>": f"<b>{game.measure}</b>", **regrets}.items()
    )
    return f"{_paragraph(truth)}<table>{rows}</table>{_paragraph(remark)}"

"""The widget and the "human" render mode, in Jupyter Notebook in headless Chromium."""

import json
import os
import secrets
import subprocess
import sys
import time

import gymnasium as gym
import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from gp_bandit_agents import play
from gp_bandit_agents.by_hand.game import HandGame
from gp_bandit_envs.rendering.drawing import draw, pixels
from support import CHROMIUM, GAUSSIAN, GP, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
GAMES = [
    (GAUSSIAN, {"n_arms": 4, "horizon": 3}, [(3, 0), (0, 0), (3, 0)]),
    (GP, {"candidates": 11, "horizon": 2}, [(0.7, 0), (0, 0)]),
    (GP, {"dim": 2, "candidates": 6, "lengthscale": 0.3, "horizon": 2}, [(0.2, 0.8), (1, 0.4)]),
]
CELLS = [
    "import gymnasium as gym; from gp_bandit_agents import play, play_widget",
    *(f"play_widget(gym.make({env_id!r}, **{kwargs}), seed=1)" for env_id, kwargs, _ in GAMES),
    f"play(gym.make({GP!r}, horizon=3, render_mode='human'), 'grid'); print('all', 'played')",
]


@pytest.fixture
def address(tmp_path):
    """Of the notebook, on a server of the test's own."""
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "game.ipynb")
    folders = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    token = secrets.token_hex()
    words = "-m notebook --no-browser --allow-root --ip 127.0.0.1 --port 0 --log-level ERROR"
    variables = {k: v for k, v in os.environ.items() if k != "MPLBACKEND"} | folders
    server = subprocess.Popen(
        [sys.executable, *words.split()], cwd=tmp_path, env=variables | {"JUPYTER_TOKEN": token}
    )
    try:
        # The server writes this page once its record is whole.
        while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.1)
        url = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())["url"]
        yield f"{url}notebooks/game.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def click_at(picture, game, place, clicks):
    """Where a player sees these coordinates, by the same picture drawn here."""
    pixels(figure := draw(game.scene()))
    x, y = figure.transFigure.inverted().transform(figure.axes[0].transData.transform(place))
    box = picture.bounding_box()
    position = {"x": x * box["width"], "y": (1 - y) * box["height"]}
    picture.click(position=position, click_count=clicks)


def test_whole_games_are_clicked_through(address, tmp_path):
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1100, "height": 3400})
        page.set_default_timeout(120_000)
        page.goto(address)
        expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_attached()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu [data-command='runmenu:run-all']").click()
        film = page.locator(".jp-OutputArea").last
        frames = set()
        deadline = time.monotonic() + 120
        while "all played" not in film.inner_text():
            assert time.monotonic() < deadline
            frames |= set(film.locator("img").evaluate_all("all => all.map(image => image.src)"))
            page.wait_for_timeout(30)
        assert len(frames) > 1
        expect(film.locator("img")).to_have_count(1)
        for number, (env_id, kwargs, places) in enumerate(GAMES, 1):
            env, board = gym.make(env_id, **kwargs), page.locator(".jp-OutputArea").nth(number)
            game, picture = HandGame(env, 1, 0), board.locator(".gp-bandit-picture")
            board.get_by_label("Move").fill("<i>oops")
            board.get_by_label("Move").press("Enter")
            expect(board).to_contain_text("'<i>oops' is not a move")
            # Neither a click beside the axes uses a round, nor the move that it leaves unsent.
            board.get_by_label("Move").fill(" ".join("1" * kwargs.get("dim", 1)))
            picture.click(position={"x": 2, "y": 2})
            for turn, place in enumerate(places):
                expect(board).not_to_contain_text("regret")
                click_at(picture, game, place, 1 if turn else 2)  # a double click is one move
                typed = " ".join(map(str, place[: kwargs.get("dim", 1)]))
                expect(board).to_contain_text(game.type(typed))
                expect(picture).to_have_attribute("alt", game.scene().title)
            orkg = board.locator("tr", has_text="ORKG").locator("td").last
            expect(orkg).to_have_text(f"{play(env, 'orkg', 1).regret:.4g}")
        page.screenshot(path=tmp_path / "games.png")
        board.get_by_role("button", name="New game").click()
        expect(picture).to_have_attribute("alt", "round 0 of 2")

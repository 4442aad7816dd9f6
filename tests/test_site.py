"""The manual builds strictly, which checks its links, and works offline in a real browser."""

import functools
import http.server
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

import gp_bandit_agents
import gp_bandit_envs
from gp_bandit_agents import SUITE_NAMES, labs, rl, suite_tasks
from support import CHROMIUM, ROOT, needs_chromium

pytestmark = pytest.mark.slow
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
# What is wrong with a page, as its reader would see it
FAULTS = """() => [
  ...[...document.images].filter(x => !x.naturalWidth).map(x => `no picture at ${x.src}`),
  ...[...document.querySelectorAll('.arithmatex')]
    .filter(x => !x.querySelector('math')?.getBoundingClientRect().height).map(x => x.textContent),
  ...[...document.querySelectorAll('article :is(p, td, li, dd)')].map(x => x.textContent)
    .filter(text => /[$]|```|\\]\\(|[|]-/.test(text)),
  ...(document.documentElement.scrollWidth > innerWidth ? ['it is wider than the screen'] : []),
]"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture
def address(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_reference_has_every_public_name_and_task(site):
    text = "".join(page.read_text("utf-8") for page in site.glob("reference/*/index.html"))
    names = [x for module in (gp_bandit_envs, gp_bandit_agents, rl, labs) for x in module.__all__]
    names += [task.name for suite in SUITE_NAMES for task in suite_tasks(suite)]
    assert [x for x in names if f">{x}<" not in text] == []


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(request):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport=request.param)


@needs_chromium
def test_every_page_is_whole_and_asks_no_other_host(site, address, page):
    elsewhere = []
    page.route("**/search_index.json", lambda route: route.abort())  # a second on every page
    page.route(lambda url: not url.startswith(address), lambda x: elsewhere.append(x) or x.abort())
    for path in site.rglob("index.html"):
        page.goto(f"{address}{path.relative_to(site).as_posix()}")
        assert page.evaluate(FAULTS) + elsewhere == [], path


@needs_chromium
def test_a_search_for_orkg_finds_its_formula_first(address, page):
    page.goto(address)
    if page.viewport_size == PHONE:
        page.locator(".md-header__button[for=__search]").click()
    page.get_by_role("textbox", name="Search").press_sequentially("ORKG")
    page.locator(".md-search-result__item").first.locator("a[href$='rules/#orkg']").click()
    expect(page.locator("#orkg ~ div math msqrt").first).to_be_in_viewport()

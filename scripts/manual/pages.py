"""MkDocs' hooks. The pages stay plain Markdown, which also reads well in a repository's browser."""

import html
import re
import sys
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "scripts"))  # MkDocs loads this file by its path
from manual import reference  # noqa: E402

AT_THE_TOP = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}
# A search for a term should find its definition first.
SEARCH_WEIGHTS = {"terms": 3, "rules": 3, "reference": 0.3, "changelog": 0.3}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, place in AT_THE_TOP.items():
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        for link, moved in AT_THE_TOP.items():
            text = text.replace(f"]({link}", f"]({moved}")
        files.append(File.generated(config, place, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    page.meta["search"] = {"boost": SEARCH_WEIGHTS.get(page.url.partition("/")[0], 1)}
    markdown = re.sub(
        r"<!-- generated: (\w+) -->", lambda found: getattr(reference, found[1])(), markdown
    )
    # A word after a block's language is the name of its file, or `output`.
    return re.sub(r"^(```\w+) (\S+)$", r'\1 title="\2"', markdown, flags=re.M)


def _as_mathml(found: re.Match[str]) -> str:
    formula = html.unescape(found[3])
    mathml = convert(formula, display="block" if found[2] == "[" else "inline")
    if "\\" in mathml:
        raise PluginError(f"This formula has an unknown command: {formula}")
    return found[1] + mathml


def on_page_content(content: str, **_: Any) -> str:
    """Browsers draw MathML by themselves, so formulas need no script and no network."""
    return re.sub(r'(class="arithmatex">)\\([(\[])(.*?)\\[)\]]', _as_mathml, content, flags=re.S)

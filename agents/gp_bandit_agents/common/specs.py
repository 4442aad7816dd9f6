"""Settings as text: `orkg:delta=0.05,kappa_r=0.1` for an agent, and `n_arms=20` for one value."""

import ast
import math
import re
from typing import Any

from gp_bandit_envs.arrays import Record

DRAWN = ("vary", "truth")
_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "nan": math.nan}
# A quotation mark opens a string only where a value begins, so `name=it's` is plain text.
_TOKEN = re.compile(r"""(?<=[\s=(\[{:,])(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|.""", re.DOTALL)


class _WordsAsConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        word = node.id.lower()
        return ast.Constant(_WORDS[word]) if word in _WORDS else node


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself. Nothing is executed."""
    text = text.strip()
    try:
        return ast.literal_eval(_WordsAsConstants().visit(ast.parse(text, mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def parse_settings(items: list[str]) -> Record:
    settings: Record = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not name:
            raise ValueError(f"{item!r} is not a setting: write it as name=value.")
        if name in settings:
            raise ValueError(f"{name} is set twice.")
        settings[name] = parse_value(value)
    return settings


def parse_spec(spec: str) -> tuple[str, Record]:
    name, _, rest = spec.partition(":")
    items, depth = [""], 0
    for token in _TOKEN.findall(rest):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return name.strip(), parse_settings([item for item in items if item.strip()])


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_literal(k)}:{_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    return repr(value)


def _format_value(value: object) -> str:
    """Text goes without quotation marks where it would be read back as itself."""
    simple = isinstance(value, str) and re.fullmatch(r"[\w./+-]+|\w+\([\w.,=+-]*\)", value)
    return str(value) if simple and parse_value(str(value)) == value else _literal(value)


def format_settings(settings: Record) -> list[str]:
    return [f"{name}={_format_value(value)}" for name, value in settings.items()]


def format_spec(name: str, parameters: Record) -> str:
    return f"{name}:{','.join(format_settings(parameters))}" if parameters else name


def spelt_out(kwargs: Record) -> list[tuple[str, str, Any]]:
    """An environment's arguments as (flag, name, value), with `vary` and `truth` entry by entry."""
    found = [("set", name, value) for name, value in kwargs.items() if name not in DRAWN]
    for flag in DRAWN:
        found += [(flag, name, value) for name, value in (kwargs.get(flag) or {}).items()]
    return found


def with_drawn(kwargs: Record, drawn: dict[str, Record]) -> Record:
    """Arguments together with a `vary` and a `truth` that were given apart, where not empty."""
    drawn = {name: entries for name, entries in drawn.items() if entries}
    for twice in kwargs.keys() & drawn.keys():
        raise ValueError(f"{twice} is set twice.")
    return kwargs | drawn

"""Settings as text: `orkg:delta=0.05,kappa_r=0.1` for an agent, and `n_arms=20` for one value."""

import ast
import math
import re
from typing import Any

_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "nan": math.nan}


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself. Nothing is executed."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(re.sub(r"\binf\b", "1e999", text) if text[:1] in "[(" else text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def parse_settings(items: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not name:
            raise ValueError(f"{item!r} is not a setting: write it as name=value.")
        if name in settings:
            raise ValueError(f"{name} is set twice.")
        settings[name] = parse_value(value)
    return settings


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = spec.partition(":")
    items, depth = [""], 0
    for character in rest:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return name.strip(), parse_settings([item for item in items if item.strip()])


def format_settings(settings: dict[str, Any]) -> list[str]:
    return [
        f"{name}={value if isinstance(value, str) else repr(value).replace(' ', '')}"
        for name, value in settings.items()
    ]


def format_spec(name: str, parameters: dict[str, Any]) -> str:
    return f"{name}:{','.join(format_settings(parameters))}" if parameters else name

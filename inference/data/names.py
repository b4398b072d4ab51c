"""Matching the names that people type to the names that a model declares."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from ...base.errors import SojournError, suggestion

_UNIT = re.compile(r"(?<=.)[(\[]([^()\[\]]*)[)\]]$")


def bare(label: str) -> str:
    """A label without its unit in brackets, or the '#' that some programs put before a header."""
    return _UNIT.sub("", label.strip().lstrip("#").strip()).strip()


def unit(label: str) -> str:
    found = _UNIT.search(label.strip())
    return found[1].strip() if found else ""


def folded(label: str) -> str:
    """What is left of a label when case, spaces, underscores and its unit do not count."""
    return re.sub(r"[\s_\u200b\ufeff]", "", bare(unicodedata.normalize("NFKC", label))).casefold()


def quoted(text: str) -> str:
    """Users' text for a message: short, and free of control characters."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def shortened(items: list[str], most: int) -> str:
    return ", ".join(items if len(items) <= most else [*items[:most], "…"])


def listed(names: Iterable[str]) -> str:
    return shortened([quoted(name) for name in names], 12)


def match(label: str, names: Collection[str], place: str) -> str | None:
    """The name that a label stands for, if any. An exact match comes first."""
    if label in names:
        return label
    found = [name for name in names if folded(name) == folded(label)]
    if len(found) > 1:
        raise SojournError(f"{place}: {quoted(label)} could mean any of {listed(found)}. Spell it exactly.")
    return found[0] if found else None


def require(label: str, names: Collection[str], place: str, what: str) -> str:
    """As `match`, for a label that must be one of the names. `what` describes them."""
    name = match(label, names, place)
    if name is None:
        remedy = suggestion(label, names) or f"The choices are: {listed(names) or 'none'}."
        raise SojournError(f"{place}: {quoted(label)} is not {what}. {remedy}")
    return name


def distinct_keys(names: Collection[str]) -> dict[str, str]:
    """Each name folded, unless that would merge it with another."""
    keys = [folded(name) for name in names]
    return {name: key if keys.count(key) == 1 else name for name, key in zip(names, keys, strict=True)}

"""Letters that Unicode has twice. Keyboards differ in which they give, and nobody can see the difference."""

import unicodedata
from collections.abc import Collection

_SIGNS = "\N{MICRO SIGN}\N{OHM SIGN}\N{KELVIN SIGN}\N{ANGSTROM SIGN}"
_TWINS = list(zip(_SIGNS, unicodedata.normalize("NFKC", _SIGNS), strict=True))
_AS_LETTERS = str.maketrans(dict(_TWINS))


def spelled_alike(text: str) -> str:
    """Where it has both of two twins, the one that comes first stands for both."""
    for twins in _TWINS:
        if all(twin in text for twin in twins):
            first, second = sorted(twins, key=text.index)
            text = text.replace(second, first)
    return text


def as_known(name: str, known: Collection[str]) -> str:
    """The known name that looks the same, or else the name itself."""
    if name in known or not isinstance(name, str):
        return name
    return next((other for other in known if other.translate(_AS_LETTERS) == name.translate(_AS_LETTERS)), name)

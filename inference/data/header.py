"""Finding the row of column names among titles and export details."""

from collections.abc import Sequence
from typing import NamedTuple

from .cells import is_number
from .names import folded

SEARCHED_ROWS = 200


class Likeness(NamedTuple):
    """How much a row looks like a header. The fields are compared in order."""

    time_among_names: bool
    above_numbers: bool
    has_time: bool
    above_a_number: bool
    only_names: bool


class Header(NamedTuple):
    likeness: Likeness
    width: int
    position: int


def find_header(rows: Sequence[Sequence[str]]) -> Header | None:
    """The first of the rows that look most like a header. None if all are blank."""
    stripped = ([cell.strip() for cell in row if cell.strip()] for row in rows)
    filled = [(position, cells) for position, cells in enumerate(stripped) if cells]
    following = [cells for _, cells in filled[1:]] + [[]]
    candidates = [
        Header(_likeness(cells, below), len(cells), position)
        for (position, cells), below in zip(filled, following, strict=False)
    ]
    timed = [header for header in candidates if header.likeness.has_time and header.width > 1]
    return max(timed or candidates, key=lambda header: header.likeness, default=None)


def _likeness(cells: list[str], below: list[str]) -> Likeness:
    only_names = not any(cell[0].isdigit() or is_number(cell) for cell in cells)
    has_time = any("time" in cell.casefold() and folded(cell) == "time" for cell in cells)
    numbers = sum(map(is_number, below)) if only_names else 0
    return Likeness(
        time_among_names=has_time and only_names and len(cells) > 1,
        above_numbers=2 * numbers > len(below) and not has_time,
        has_time=has_time,
        above_a_number=numbers > 0,
        only_names=only_names,
    )

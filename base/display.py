"""How results print, in a terminal and in a notebook."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

WIDTH = 110
LONGEST_FACT = 600


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1  # this many columns hold text, and the rest numbers

    def lines(self) -> Iterator[str]:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        for row in (self.header, *self.rows):
            cells = (
                c.ljust(w) if i < self.left else c.rjust(w) for i, (c, w) in enumerate(zip(row, widths, strict=True))
            )
            yield "  ".join(cells).rstrip()

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            cells = (
                f'<{tag} style="text-align: {"left" if index < self.left else "right"}">{html.escape(cell)}</{tag}>'
                for index, cell in enumerate(row)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        head = line("th", self.header) if any(self.header) else ""
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Card:
    """A title, labelled facts, tables and notes. Empty facts are left out."""

    title: str
    facts: dict[str, str]
    tables: Sequence[Table] = ()
    notes: Sequence[str] = field(default_factory=list)

    def _facts(self) -> list[tuple[str, str]]:
        facts = [(label, text) for label, text in self.facts.items() if text]
        return [(label, textwrap.shorten(text, LONGEST_FACT, placeholder=" ...")) for label, text in facts]

    def text(self) -> str:
        lines = [self.title]
        width = max((len(label) for label, _ in self._facts()), default=0) + 4
        for label, text in self._facts():
            lines += textwrap.wrap(text, WIDTH, initial_indent=f"  {label}".ljust(width), subsequent_indent=" " * width)
        for table in self.tables:
            lines += ["", *table.lines()]
        for note in self.notes:
            lines += ["", *textwrap.wrap(note, WIDTH)]
        return "\n".join(lines)

    def html(self) -> str:
        tables = "".join(table.html() for table in (Table(["", ""], self._facts(), 2), *self.tables))
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<div><strong>{html.escape(self.title)}</strong>{tables}{notes}</div>"


class Shown:
    def card(self) -> Card:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.card().text()

    def _repr_html_(self) -> str:
        return self.card().html()

"""Places in a model file, and the one error that points at them."""

from dataclasses import dataclass, field

from ...base.errors import SojournError

EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Source:
    file: str
    text: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Span:
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)


class ModelError(SojournError):
    """A mistake in a model, with its file, line, column, excerpt, problem and remedy."""

    def __init__(self, span: Span, problem: str, remedy: str = "") -> None:
        super().__init__(span, problem, remedy)
        self.span = span
        self.problem = problem
        self.remedy = remedy
        self.file = span.source.file
        self.line = span.line
        self.column = span.column

    def __str__(self) -> str:
        before = min(self.column - 1, EXCERPT_WIDTH // 2)
        excerpt = self.span.source.text[self.span.start - before :][:EXCERPT_WIDTH].partition("\n")[0]
        excerpt = "".join(character if character.isprintable() else " " for character in excerpt)
        marks = "^" * max(1, min(self.span.end - self.span.start, len(excerpt) - before))
        lines = [
            f"{self.file}:{self.line}:{self.column}: {self.problem}",
            f"    {excerpt}",
            f"    {' ' * before}{marks}",
        ]
        return "\n".join([*lines, self.remedy]).rstrip()

"""Reads a model's text piece by piece. The parser says what it expects, so no word is a keyword everywhere."""

import re
from typing import NoReturn

from ...base.spelling import spelled_alike
from .diagnostics import ModelError, Source, Span
from .syntax import Name

MAX_NESTING = 60

NAME = re.compile(r"[^\W\d]\w*")
NUMBER = re.compile(r"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
COUNT = re.compile(r"[0-9]{1,9}(?![0-9.])")
INTEGER = re.compile(r"-?[0-9]{1,9}(?![0-9]|\.(?!\.))")
_BLANKS = re.compile(r"(?:[^\S\n]|#[^\n]*)*")
_BLANK_LINES = re.compile(r"(?:\s|#[^\n]*)*")
_TOKEN = re.compile(r"\w+|<?->|\S")
# What word processors put in place of plain signs. Each is one character, so columns stay right.
_TYPOGRAPHY = str.maketrans("−–’′×·∼\ufeff\u200b", "--''**~  ")


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = spelled_alike(source.text.translate(_TYPOGRAPHY))
        self.position = 0  # of the next piece
        self.end = 0  # of the last piece
        self.brackets: list[Span] = []
        self.has_indexes = False  # in the statement so far

    def skip(self, *, lines: bool = False) -> None:
        blanks = (_BLANK_LINES if lines or self.brackets else _BLANKS).match(self.text, self.position)
        assert blanks is not None
        self.position = blanks.end()

    def since(self, start: int) -> Span:
        return Span(self.source, start, self.end)

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.position) is not None

    def _advance(self, length: int) -> None:
        self.position = self.end = self.position + length
        self.skip()

    def match(self, pattern: re.Pattern[str]) -> str | None:
        found = pattern.match(self.text, self.position)
        if found:
            self._advance(len(found[0]))
        return found and found[0]

    def take(self, *signs: str) -> str | None:
        for sign in signs:
            if self.text.startswith(sign, self.position):
                self._advance(len(sign))
                return sign
        return None

    def word(self, *words: str) -> str | None:
        found = NAME.match(self.text, self.position)
        return self.match(NAME) if found and found[0] in words else None

    def expect(self, sign: str, remedy: str = "") -> None:
        if not self.take(sign):
            self.fail(f"'{sign}'", remedy)

    def name(self, what: str = "a name", remedy: str = "") -> Name:
        start = self.position
        text = self.match(NAME) or self.fail(what, remedy)
        return Name(self.since(start), text)

    def open(self, bracket: str) -> bool:
        if not self.text.startswith(bracket, self.position):
            return False
        self.brackets.append(Span(self.source, self.position, self.position + 1))
        self._advance(1)
        return True

    def close(self, bracket: str) -> None:
        if not self.text.startswith(bracket, self.position):
            if "\n" in self.text[self.end : self.position] or self.position == len(self.text):
                raise ModelError(self.brackets[-1], "This bracket is never closed.", f"Add the missing '{bracket}'.")
            self.fail(f"'{bracket}'", "Multiplication needs '*', and arguments need a comma between them.")
        self.brackets.pop()
        self._advance(1)

    def touches(self, sign: str) -> bool:
        """Whether the sign follows the last piece with no space between."""
        return self.position == self.end and self.text.startswith(sign, self.position)

    def at_line_end(self) -> bool:
        return self.text[self.position : self.position + 1] in ("", "\n")

    def fail(self, expected: str, remedy: str = "") -> NoReturn:
        token = _TOKEN.match(self.text, self.position)
        if token and token[0] in ("\ufffd", "\0"):
            remedy = "Save the file as plain text in UTF-8."
        span = Span(self.source, self.position, token.end() if token else self.position)
        found = repr(token[0][:30]) if token else "the end of the line"
        raise ModelError(span, f"Expected {expected}, but found {found}.", remedy)

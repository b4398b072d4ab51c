"""Text -> statements."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator

from ...base.errors import suggestion
from . import syntax
from .arithmetic import condition, expression, indexed_name, loops
from .diagnostics import ModelError, Source, Span
from .repetition import written_out
from .scanner import COUNT, INTEGER, NAME, Scanner
from .syntax import Call, Name, Option, Side, Statement

MAX_CHARACTERS = 2_000_000
PLACEMENTS = ("synchronous", "uniform", "stationary")

_INDEXED = rf"{NAME.pattern}(?:\[[^\]\n]*\])?"
_DEFINITION = re.compile(rf"{_INDEXED}[^\S\n]*[=~']")
_REACTION = re.compile(r"[^\n#]*?(?:->|→|⇌|↔)")
_LABEL = re.compile(rf"{_INDEXED}[^\S\n]*:")
_QUOTED = re.compile(r'"[^"\n]+"')
_REACTION_FORM = "A reaction reads 'X + Y -> 2 Z @ rate', with 0 for nothing."
_CHOICE_FORM = "A choice reads '{p: 2 X, 1 - p: Y}', with 0 for nothing."
Statements = Iterator[Statement]


@functools.lru_cache(maxsize=64)
def parse(source: Source) -> tuple[Statement, ...]:
    if len(source.text) > MAX_CHARACTERS:
        raise ModelError(Span(source, 0, 0), f"A model file may hold at most {MAX_CHARACTERS:,} characters.")
    scanner = Scanner(source)
    statements = []
    scanner.skip(lines=True)
    while scanner.position < len(scanner.text):
        scanner.has_indexes = False
        line = list(_line(scanner))
        ranges = loops(scanner)
        test = condition(scanner) if scanner.word("if") else None
        ranges += loops(scanner)
        if test or scanner.has_indexes:
            repeats = ranges if scanner.has_indexes else None
            line = [dataclasses.replace(statement, condition=test, loops=repeats) for statement in line]
        if not scanner.at_line_end():
            scanner.fail("the end of the line", "Write one statement a line. Multiplication needs '*'.")
        statements += line
        scanner.skip(lines=True)
    return written_out(statements)


def _line(scanner: Scanner) -> Statements:
    start = scanner.position
    if scanner.sees(_DEFINITION):
        return _definition(scanner, start)
    if scanner.sees(_REACTION):
        return _reaction(scanner, start)
    keyword = scanner.name("a statement", _REACTION_FORM)
    if keyword.text not in _KEYWORDS:
        remedy = suggestion(keyword.text, _KEYWORDS) or f"{_REACTION_FORM} A parameter reads 'k = 1' or 'k ~ prior'."
        raise ModelError(keyword.span, f"No statement starts with '{keyword.text}'.", remedy)
    return _KEYWORDS[keyword.text](scanner, start)


def _distribution(scanner: Scanner) -> Call:
    law = expression(scanner)
    if not isinstance(law, Call) or not law.function[0].isalpha() or law.function == "neg":
        raise ModelError(law.span, "'~' needs a distribution.", "For instance: uniform(0, 1).")
    return law


def _definition(scanner: Scanner, start: int) -> Statements:
    name = indexed_name(scanner)
    if scanner.take("~"):
        law = _distribution(scanner)
        column = _column(scanner)
        bounds = expression(scanner) if scanner.word("in") else None
        if bounds and not (isinstance(bounds, Call) and bounds.function == "[]" and len(bounds.arguments) == 2):
            raise ModelError(bounds.span, "A truncation needs two bounds.", "For instance: in [0, inf].")
        column = column or _column(scanner)
        ends = bounds.arguments if isinstance(bounds, Call) else ()
        yield syntax.PriorLine(scanner.since(start), name, law, ends, column)
    else:
        kind = syntax.Derivative if scanner.take("'") else syntax.Assignment
        scanner.expect("=")
        value = expression(scanner)
        yield kind(scanner.since(start), name, value)


def _column(scanner: Scanner) -> str | None:
    if not scanner.word("by"):
        return None
    quoted = scanner.match(_QUOTED)
    return quoted[1:-1] if quoted else scanner.name("the name of a data column", "For instance: by mouse.").text


def _side(scanner: Scanner) -> Side:
    terms: list[tuple[int, Name]] = []
    while True:
        count = scanner.match(COUNT)
        if count == "0" and not terms and not scanner.sees(NAME):
            return ()
        if count:
            scanner.take("*")
        name = indexed_name(scanner, "a species", f"{_REACTION_FORM} Counts are whole numbers.")
        if count and int(count) == 0:
            raise ModelError(name.span, f"The count of '{name.text}' is zero.", "Leave the species out.")
        terms.append((int(count or 1), name))
        if not scanner.take("+"):
            return tuple(terms)


def _options(scanner: Scanner) -> tuple[Option, ...]:
    if not scanner.open("{"):
        return (Option(None, _side(scanner)),)
    options: list[Option] = []
    while not (options and scanner.text.startswith("}", scanner.position)):
        chance = expression(scanner)
        scanner.expect(":", _CHOICE_FORM)
        options.append(Option(chance, _side(scanner)))
        if not scanner.take(","):
            break
    scanner.close("}")
    return tuple(options)


def _reaction(scanner: Scanner, start: int) -> Statements:
    label = None
    if scanner.sees(_LABEL):
        label = indexed_name(scanner)
        scanner.expect(":")
    left = _side(scanner)
    arrow = scanner.take("->", "→", "<->", "⇌", "↔") or scanner.fail("'->' or '<->'", _REACTION_FORM)
    right = _options(scanner)
    scanner.expect("@", _REACTION_FORM)
    law = expression(scanner)
    yield syntax.Reaction(scanner.since(start), label, left, right, law)
    if arrow not in ("->", "→"):
        if right[0].chance:
            raise ModelError(scanner.since(start), "A choice of products has no reverse.", "Write it with '->'.")
        scanner.expect(",", "A reversible reaction needs two rates: 'A <-> B @ forward, back'.")
        law = expression(scanner)
        yield syntax.Reaction(scanner.since(start), label, right[0].side, (Option(None, left),), law, is_reverse=True)


def _listed(scanner: Scanner, what: str) -> Iterator[Name]:
    yield indexed_name(scanner, what)
    while scanner.take(","):
        yield indexed_name(scanner, what)


def _species(scanner: Scanner, start: int) -> Statements:
    for name in _listed(scanner, "a species' name"):
        is_random = scanner.take("~") is not None
        if not is_random:
            scanner.expect("=", f"Give the initial amount, as in 'species {name.span.text} = 0'.")
        amount = _distribution(scanner) if is_random else expression(scanner)
        yield syntax.Species(scanner.since(name.span.start), name, amount, is_random)


def _covariance(scanner: Scanner, start: int) -> Statements:
    form = "Write 'var(X) = 3' or 'cov(X, Y) = -1.2'."
    is_variance = scanner.text.startswith("var", start)
    scanner.expect("(", form)
    first = second = indexed_name(scanner, "a species", form)
    if not is_variance:
        scanner.expect(",", form)
        second = indexed_name(scanner, "a species", form)
    scanner.expect(")", form)
    scanner.expect("=", form)
    value = expression(scanner)
    yield syntax.Covariance(scanner.since(start), (first, second), value)
    if scanner.take(","):
        start = scanner.position
        if not scanner.word("var", "cov"):
            scanner.fail("'var' or 'cov'", form)
        yield from _covariance(scanner, start)


def _start(scanner: Scanner, start: int) -> Statements:
    placement = scanner.word(*PLACEMENTS)
    founders = _options(scanner) if scanner.word("with") else ()
    is_steady = scanner.word("steady") is not None
    steady_when = condition(scanner) if is_steady and scanner.word("when") else None
    time = expression(scanner) if scanner.word("at") else None
    if not (placement or founders or is_steady or time):
        expected = "'synchronous', 'uniform', 'stationary', 'with', 'steady' or 'at'"
        scanner.fail(expected, "For instance: start uniform at 2.")
    yield syntax.Start(scanner.since(start), placement, time, is_steady, steady_when, founders)


def _allow(scanner: Scanner, start: int) -> Statements:
    if not scanner.word("negative"):
        scanner.fail("'negative'", "The statement is 'allow negative'.")
    yield syntax.AllowNegative(scanner.since(start))


def _race(scanner: Scanner, start: int) -> Statements:
    for name in _listed(scanner, "a species"):
        yield syntax.Race(scanner.since(start), name)


def _timed_event(scanner: Scanner, start: int) -> Statements:
    time = expression(scanner)
    changes = _changes(scanner, "An event reads 'at 5: X = X + 100'.")
    yield syntax.EventLine(scanner.since(start), time, None, changes)


def _triggered_event(scanner: Scanner, start: int) -> Statements:
    trigger = condition(scanner)
    changes = _changes(scanner, "An event reads 'when X > 10: X = 0'.")
    yield syntax.EventLine(scanner.since(start), None, trigger, changes)


def _changes(scanner: Scanner, form: str) -> tuple[tuple[Name, syntax.Expression], ...]:
    changes = []
    scanner.expect(":", form)
    for name in _listed(scanner, "a species or a parameter"):
        scanner.expect("=", form)
        changes.append((name, expression(scanner)))
    return tuple(changes)


def _observe(scanner: Scanner, start: int) -> Statements:
    for name in _listed(scanner, "an observable's name"):
        value = expression(scanner) if scanner.take("=") else None
        noise = _distribution(scanner) if not value and scanner.take("~") else None
        yield syntax.Observe(scanner.since(start), name, value, noise)


def _report(scanner: Scanner, start: int) -> Statements:
    for name in _listed(scanner, "a quantity's name"):
        value = expression(scanner) if scanner.take("=") else name
        yield syntax.Report(scanner.since(start), name, value)


def _choice(scanner: Scanner) -> int | str:
    if digits := scanner.match(INTEGER):
        return int(digits)
    return scanner.name(
        "a whole number or a word", "For instance: 'vary n in 1..5' or 'vary path in chain, fork'."
    ).text


def _vary(scanner: Scanner, start: int) -> Statements:
    variables = list(_listed(scanner, "a variable's name"))
    if not scanner.word("in"):
        scanner.fail("'in'", "For instance: vary n, m in 1..5.")
    values: range | tuple[int | str, ...]
    listed = [_choice(scanner)]
    if isinstance(listed[0], int) and scanner.take(".."):
        values = range(listed[0], int(scanner.match(INTEGER) or scanner.fail("a whole number")) + 1)
        if not values:
            raise ModelError(scanner.since(start), "This range is empty.", "Put the smaller number first.")
    else:
        while scanner.take(","):
            listed.append(_choice(scanner))
        values = tuple(dict.fromkeys(listed))
    for name in variables:
        yield syntax.Vary(scanner.since(start), name, values)


def _require(scanner: Scanner, start: int) -> Statements:
    test = condition(scanner)
    yield syntax.Require(scanner.since(start), test)


_KEYWORDS: dict[str, Callable[[Scanner, int], Statements]] = {
    "species": _species,
    "var": _covariance,
    "cov": _covariance,
    "start": _start,
    "race": _race,
    "allow": _allow,
    "at": _timed_event,
    "when": _triggered_event,
    "observe": _observe,
    "report": _report,
    "vary": _vary,
    "require": _require,
}

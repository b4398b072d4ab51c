"""Writes out repeated statements, sums and indexed names.

A statement whose ranges or indexes read `vary` variables is written out for each of their values, under a condition.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...runtime.operations import BY_SPELLING
from . import syntax
from .diagnostics import ModelError, Span
from .syntax import Call, Expression, Loop, Name, Number, Statement, Sum

MAX_PIECES = 500_000  # numbers, names and operations that are written out

Indexes = Mapping[str, int]


class _NeedsVariable(Exception):
    """A range or an index reads this `vary` variable."""


def written_out(statements: Sequence[Statement]) -> tuple[Statement, ...]:
    if all(statement.loops is None for statement in statements):
        return tuple(statements)
    writer = _Writer(statements)
    copies: dict[Statement, list[Any]] = {s: writer.copies(s) for s in statements if isinstance(s, syntax.Vary)}
    writer.variables = {vary.name.text: vary for found in copies.values() for vary in found}
    copies_in_order = [copy for s in statements for copy in copies.get(s) or writer.copies(s)]
    return tuple(dataclasses.replace(s, is_final=True) if s in writer.constants_read else s for s in copies_in_order)


class _Writer:
    def __init__(self, statements: Sequence[Statement]) -> None:
        declaring = syntax.Species | syntax.Assignment | syntax.PriorLine | syntax.Vary
        declarations = [s for s in statements if isinstance(s, declaring) and not s.name.indexes]
        self._declared = Counter(s.name.text for s in declarations)
        self._constants = {
            s.name.text: s
            for s in declarations
            if isinstance(s, syntax.Assignment) and not s.condition and self._declared[s.name.text] == 1
        }
        self._grouped = {s.name.text for s in declarations if isinstance(s, syntax.PriorLine) and s.column}
        self._pieces = 0
        self.variables: dict[str, syntax.Vary] = {}
        self.constants_read: set[Statement] = set()

    def copies(self, statement: Any, chosen: Indexes | None = None) -> list[Any]:
        """With these values of `vary` variables."""
        chosen = chosen or {}
        if statement.loops is None:
            return [statement]
        self._count(statement.span)
        plain = dataclasses.replace(statement, loops=None)
        try:
            copies = [self._part(plain, indexes) for indexes in self._passes(statement.loops, chosen)]
        except _NeedsVariable as needed:
            (name,) = needed.args
            return [
                copy
                for value in self.variables[name].values
                for copy in self.copies(statement, {**chosen, name: int(value)})
            ]
        if not copies and not chosen:
            raise ModelError(statement.loops[0].span, "This range is empty.", "Put the smaller number first.")
        return [_only_if(copy, chosen) for copy in copies]

    def _count(self, span: Span) -> None:
        self._pieces += 1
        if self._pieces > MAX_PIECES:
            problem = f"Written out, the repetitions have more than {MAX_PIECES:,} names, numbers and operations."
            raise ModelError(span, problem, "Use shorter ranges.")

    def _passes(self, loops: Sequence[Loop], indexes: Indexes) -> Iterator[Indexes]:
        """The first loop is the outermost."""
        passes = [indexes]
        for loop in loops:
            name = loop.index.text
            if name in self._declared or (passes and name in passes[0]):
                raise ModelError(loop.index.span, f"The name '{name}' is taken.", "Choose another for this index.")
            outer = passes
            passes = []
            for known in outer:
                for value in range(self._whole(loop.first, known), self._whole(loop.last, known) + 1):
                    self._count(loop.span)
                    passes.append({**known, name: value})
        return iter(passes)

    def _part(self, part: Any, indexes: Indexes) -> Any:
        """Of a statement."""
        if isinstance(part, Expression):
            return self._expression(part, indexes)
        if isinstance(part, tuple):
            return tuple(self._part(item, indexes) for item in part)
        if isinstance(part, Statement | syntax.Option):
            fields = {name: self._part(value, indexes) for name, value in vars(part).items()}
            for name in _plain_names(fields):
                if not isinstance(name, Name):
                    raise ModelError(name.span, f"The index '{name.span.text}' is a number, and a name is needed.")
            return type(part)(**fields)
        return part

    def _expression(self, root: Expression, indexes: Indexes) -> Expression:
        """Long sums nest deeply, so only brackets recurse."""
        pending = [(root, False)]
        done: list[Expression] = []
        while pending:
            node, is_ready = pending.pop()
            if isinstance(node, Call) and not isinstance(node, Sum) and not is_ready:
                pending += [(node, True), *((argument, False) for argument in reversed(node.arguments))]
                continue
            self._count(node.span)
            if isinstance(node, Sum):
                done.append(self._sum(node, indexes))
            elif isinstance(node, Call):
                first = len(done) - len(node.arguments)
                done[first:] = [Call(node.span, node.function, tuple(done[first:]))]
            else:
                done.append(self._name(node, indexes) if isinstance(node, Name) else node)
        return done[0]

    def _sum(self, node: Sum, indexes: Indexes) -> Expression:
        terms = [self._expression(node.arguments[0], inner) for inner in self._passes(node.loops, indexes)]
        total = terms[0] if terms else Number(node.span, 0.0)
        for term in terms[1:]:
            total = Call(node.span, "+", (total, term))
        return total

    def _name(self, name: Name, indexes: Indexes) -> Expression:
        if not name.indexes:
            is_index = name.text in indexes and name.text not in self.variables
            return Number(name.span, float(indexes[name.text])) if is_index else name
        if name.text in self._grouped:
            label = name.indexes[0].span.text
            return Name(name.span, syntax.of_group(name.text, str(indexes.get(label, label))))
        values = [self._whole(index, indexes) for index in name.indexes]
        if min(values) < 0:
            raise ModelError(name.span, f"This index is {min(values)}.", "An index cannot be negative.")
        return Name(name.span, name.text + "_".join(map(str, values)))

    def _whole(self, expression: Expression, indexes: Indexes) -> int:
        stack: list[float] = []
        for node in syntax.walk(expression):
            if isinstance(node, Number):
                stack.append(node.value)
            elif isinstance(node, Name):
                stack.append(self._known(node, indexes))
            else:
                operation = BY_SPELLING.get(node.function)
                if operation is None or operation.arity != len(node.arguments):
                    raise ModelError(node.span, f"'{node.function}' cannot be used like this in a range or an index.")
                with np.errstate(all="ignore"):
                    stack[-operation.arity :] = [float(operation.on_arrays(*stack[-operation.arity :]))]
        if not (math.isfinite(stack[0]) and stack[0].is_integer() and abs(stack[0]) < 1e9):
            raise ModelError(expression.span, f"This is {stack[0]:g}.", "It must be a whole number below a billion.")
        return int(stack[0])

    def _known(self, name: Name, indexes: Indexes) -> float:
        if not name.indexes:
            if name.text in indexes:
                return float(indexes[name.text])
            vary = self.variables.get(name.text)
            if vary and (isinstance(vary.values, range) or all(isinstance(value, int) for value in vary.values)):
                raise _NeedsVariable(name.text)
            line = self._constants.get(name.text)
            if line and isinstance(line.value, Number):
                self.constants_read.add(line)
                return line.value.value
        problem = f"A range or an index cannot read '{name.span.text}'."
        raise ModelError(name.span, problem, "It reads indexes, 'vary' numbers, and names like 'last = 7'.")


def _plain_names(fields: Mapping[str, Any]) -> list[Expression]:
    """Those parts of a statement that must be names."""
    sides = [*fields.get("reactants", ()), *fields.get("side", ())]
    found = [fields.get("name"), fields.get("label"), *fields.get("pair", ()), *(name for _, name in sides)]
    return [name for name in (*found, *(name for name, _ in fields.get("changes", ()))) if name]


def _only_if(statement: Statement, chosen: Indexes) -> Statement:
    span = statement.span
    condition = statement.condition
    for name, value in chosen.items():
        test = Call(span, "==", (Name(span, name), Number(span, float(value))))
        condition = Call(span, "and", (condition, test)) if condition else test
    return dataclasses.replace(statement, condition=condition)

"""An SBML model -> statements."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ..language.syntax import written_side
from .document import Refusal
from .events import event_lines
from .laws import forward_and_back, law_text
from .symbols import Symbols
from .trees import MathTree, written

_HEADING = "# Converted from SBML. Species are amounts. To estimate a parameter k, add a line 'k ~ uniform(0, 1)'."
MAX_COUNT = 999_999_999  # of a species in a reaction


class Translation:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._constants = dict(self._constant_values()) | symbols.local_values
        self._numbers = {
            name: value
            for name, value in self._constants.items()
            if isinstance(value, float) and name not in symbols.signed
        }
        self._varying = {symbols.names[key] for key in symbols.varying}
        # A species that reactions change by other than whole numbers gets a differential equation instead.
        counts = {key: list(map(symbols.count, roles)) for key, roles in symbols.roles.items()}
        fractional = [key for key in counts if not all(map(_is_whole, counts[key]))]
        self._with_equations = [*symbols.rates, *(key for key in fractional if key not in symbols.rates)]
        self._sides: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
        for key in (key for key in counts if key not in fractional):
            for role, count in zip(symbols.roles[key], counts[key], strict=True):
                self._sides[role.reaction.getId(), role.is_product][symbols.names[key]] += int(count)

    def text(self, *, concentrations: bool) -> str:
        body = self.sections()
        return joined([[_HEADING], *body, list(event_lines(self.symbols)), self._observe_lines(concentrations)])

    def sections(self, *, allow_negative: bool = False) -> list[list[str]]:
        """The species, constants, rules, reactions and equations."""
        symbols = self.symbols
        names = symbols.names
        reactions = list(map(self._reaction, symbols.model.getListOfReactions()))
        starts = {key: symbols.start(key) for key in symbols.states}
        may_be_negative = any("propensity(" in line for line in reactions) or any(
            isinstance(start, float) and start < 0 for start in starts.values()
        )
        return [
            [f"species {names[key]} = {written(start)}" for key, start in starts.items()],
            ["allow negative"] if allow_negative or may_be_negative else [],
            [f"{name} = {written(value)}" for name, value in self._constants.items()],
            [f"{names[key]} = {written(symbols.assigned(key, rule))}" for key, rule in symbols.rules.items()],
            reactions,
            [f"{names[k]}' = {written(symbols.amount_rate(k, symbols.elements[k]))}" for k in self._with_equations],
        ]

    def _constant_values(self) -> Iterator[tuple[str, MathTree]]:
        symbols = self.symbols
        for key in (key for key in symbols.elements if key not in symbols.varying):
            try:
                yield symbols.names[key], symbols.start(key)
            except Refusal:  # it has no value, which matters only where it is read
                if key in symbols.starts:
                    raise

    def _reaction(self, reaction: Any) -> str:
        sides = [+self._sides[reaction.getId(), is_product] for is_product in (False, True)]
        left, right = map(written_side, sides)
        law = self.symbols.law(reaction)
        label = f"{reaction.getId()}: ".lstrip(": ")
        # Each direction fires on its own, so a net rate would understate the noise.
        halves = reaction.getReversible() and forward_and_back(
            law, sides[0] - sides[1], sides[1] - sides[0], self._varying
        )
        if halves:
            laws = [law_text(half, side, self._numbers) for half, side in zip(halves, sides, strict=True)]
            return f"{label}{left} <-> {right} @ {', '.join(laws)}"
        return f"{label}{left} -> {right} @ {law_text(law, sides[0], self._numbers)}"

    def _observe_lines(self, concentrations: bool) -> list[str]:
        """The species, and what else has a rate rule. Failing those, whatever changes, or else every constant."""
        symbols = self.symbols
        keys = [key for key in symbols.elements if key in symbols.species or key in symbols.rates]
        keys = keys or [key for key in symbols.elements if key in symbols.varying]
        keys = keys or [key for key in symbols.elements if symbols.start(key) is not None]
        if keys == symbols.states and not concentrations:
            return []
        lines = []
        for key in keys:
            name = symbols.names[key]
            size = symbols.compartment(key) if concentrations else None
            divided = size and f" = {name} / {written(symbols.value(size, symbols.elements[key]))}"
            lines.append(f"observe {name}{divided or ''}")
        return lines


def joined(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _is_whole(count: MathTree) -> bool:
    return isinstance(count, float) and 0 <= count <= MAX_COUNT and count % 1 == 0

"""SBML events -> `at` and `when` lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .document import unsupported
from .symbols import Beginning, Symbols, assignments_of
from .trees import MathTree, as_truth, names_in, written


@dataclass(frozen=True)
class _Firing:
    element: Any
    trigger: MathTree
    time: float | None  # if the trigger is the time reaching a number after the start
    values: dict[str, MathTree]  # by key, as SBML assigns them

    @property
    def starts_false(self) -> bool:
        """Whether a trigger that holds from the start fires there."""
        return self.time is None and self.element.getLevel() > 2 and not self.element.getTrigger().getInitialValue()

    @property
    def may_lapse(self) -> bool:
        return self.element.getLevel() > 2 and not self.element.getTrigger().getPersistent()

    def may_meet(self, other: "_Firing") -> bool:
        return None in (self.time, other.time) or self.time == other.time

    def head(self, started: str) -> str:
        if self.time is not None:
            return f"at {written(self.time)}"
        return f"when {written(('and', ('>', started, 0.0), self.trigger) if self.starts_false else self.trigger)}"


def event_lines(symbols: Symbols) -> Iterator[str]:
    """Lines run in the order written, each on the state that the last one left.

    So where another event could come first, values from the time of the trigger are put aside before any fires.
    """
    firings = _in_order(symbols, [_firing(symbols, event) for event in symbols.model.getListOfEvents() if _acts(event)])
    started = symbols.fresh("started")
    if any(firing.starts_false for firing in firings):
        yield from _starting_flag(started, symbols.beginning)
    lines = []
    for position, firing in enumerate(firings):
        head = firing.head(started)
        values = firing.values
        rivals = [other for other in firings[:position] if firing.may_meet(other)]
        if firing.may_lapse and _may_read(symbols, [firing.trigger], rivals):
            raise unsupported(firing.element, "is not persistent, and another event at the same time could cancel it")
        if firing.element.getUseValuesFromTriggerTime() and _may_read(symbols, list(values.values()), rivals):
            kept = {key: symbols.fresh(f"{symbols.names[key]}_next") for key in values}
            yield from (f"{name} = 0" for name in kept.values())
            yield _line(head, {kept[key]: value for key, value in values.items()})
            values = dict(kept)
        amounts = {symbols.names[key]: symbols.as_amount(key, value, firing.element) for key, value in values.items()}
        lines.append(_line(head, amounts))
    yield from lines


def _starting_flag(name: str, beginning: Beginning) -> list[str]:
    """It turns positive at the very start. On the way to a steady state no `at` fires, so there it rises by itself."""
    declared = [f"species {name} = 0", f"{name}' = 1 - {name}"] if beginning.may_be_steady else [f"{name} = 0"]
    return [*declared, f"at {written(beginning.time)}: {name} = 1"]


def _line(head: str, changes: dict[str, MathTree]) -> str:
    return f"{head}: {', '.join(f'{name} = {written(value)}' for name, value in changes.items())}"


def _acts(event: Any) -> bool:
    return event.isSetTrigger() and event.getTrigger().isSetMath() and bool(assignments_of(event))


def _firing(symbols: Symbols, event: Any) -> _Firing:
    trigger = as_truth(symbols.read(event, event.getTrigger().getMath()))
    values = {assignment.getVariable(): symbols.formula(assignment) for assignment in assignments_of(event)}
    match trigger:
        case (">=" | ">" | "==", "t", float(time)) | ("<=" | "<" | "==", float(time), "t"):
            if symbols.beginning.latest < time < float("inf"):
                return _Firing(event, trigger, time, values)
    return _Firing(event, trigger, None, values)


def _may_read(symbols: Symbols, formulas: list[MathTree], firings: list[_Firing]) -> bool:
    """Whether the formulas read anything that these events set, through assignment rules too."""
    changed = {symbols.names[key] for firing in firings for key in firing.values}
    rules = {symbols.names[key]: key for key in symbols.rules}
    read: set[str] = set()
    queue = list(formulas) if changed else []
    while queue:
        new = names_in(queue.pop()) - read
        read |= new
        queue += [symbols.assigned(rules[name], symbols.rules[rules[name]]) for name in new & rules.keys()]
    return not read.isdisjoint(changed)


def _in_order(symbols: Symbols, firings: list[_Firing]) -> list[_Firing]:
    """Priorities are an order of lines, if they are different numbers and no event can set off another."""
    ranked = [f for f in firings if f.element.isSetPriority() and f.element.getPriority().isSetMath()]
    if len(ranked) < 2:
        return firings
    priorities = [symbols.formula(firing.element.getPriority()) for firing in ranked]
    are_numbers = all(isinstance(priority, float) for priority in priorities)
    if (
        not are_numbers
        or len(set(priorities)) < len(ranked)
        or _may_read(symbols, [f.trigger for f in firings], firings)
    ):
        raise unsupported(ranked[0].element, "has a priority that no fixed order of the events can express")
    order = sorted(range(len(ranked)), key=priorities.__getitem__, reverse=True)
    return [*(ranked[index] for index in order), *(firing for firing in firings if firing not in ranked)]

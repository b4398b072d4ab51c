"""What the experiments do to the model: its initial values, its start, and the changes on the way."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import libsbml

from ...base.errors import SojournError, suggestion
from ..sbml.symbols import Beginning, Symbols
from ..sbml.trees import MathTree, cancelled, names_in, written
from .columns import Columns
from .model_edits import changed_on_the_way, prepare
from .problem import Period, Problem, TableFormula


class ProblemSymbols(Symbols):
    """The model's names, with the values that the problem gives them."""

    def __init__(self, model: Any, problem: Problem) -> None:
        self._problem = problem
        self._changed = changed_on_the_way(model, problem)
        prepare(model, problem, self._changed)
        super().__init__(model, self._changed)
        self.columns = Columns[str](self.fresh)
        self._targets = {
            key: formula.place
            for experiment in problem.experiments.values()
            for period in experiment.periods
            for key, formula in period.changes.items()
        }
        self._check_targets()
        self.signed = {self.names[key] for key, parameter in problem.parameters.items() if parameter.lower < 0}
        starts = {name: experiment.start for name, experiment in problem.experiments.items()}
        may_be_steady = any(experiment.starts_steady for experiment in problem.experiments.values())
        self.beginning = Beginning(self.columns.choice("start_time", starts), max(starts.values()), may_be_steady)

    def _check_targets(self) -> None:
        for key, place in self._targets.items():
            if key in self._problem.parameters:
                raise SojournError(f"{place}: '{key}' is in the parameter table, so no condition can set it.")
            if key in self.rules:
                raise SojournError(f"{place}: an assignment rule sets '{key}', so no condition can.")
        for key, parameter in self._problem.parameters.items():
            if key in self.varying:
                raise SojournError(f"{parameter.place}: '{key}' is not a constant of the model.")

    def require_value(self, key: str) -> None:
        if key not in self._problem.parameters and key not in self._targets:
            super().require_value(key)

    def resolved(
        self, formula: TableFormula, bound: Mapping[str, MathTree] | None = None, *, at_start: bool = False
    ) -> MathTree:
        """In the names of the model file."""

        def resolve(part: MathTree) -> MathTree:
            if isinstance(part, tuple):
                return part[0], *map(resolve, part[1:])
            if not isinstance(part, str):
                return part
            if bound and part in bound:
                return bound[part]
            if part in self.elements or self.model.getReaction(part):
                return self.value(part, self.model, at_start=at_start)
            if part in ("time", "t"):
                return self.beginning.time if at_start else "t"
            advice = suggestion(part, [*self.elements, *(bound or ())])
            raise SojournError(f"{formula.place}: '{part:.60}' is not in the model or the parameter table. {advice}")

        return resolve(formula.tree)

    def _own(self, key: str) -> MathTree:
        """The model's initial value, as a concentration if the name stands for one."""
        size = self.divisor(key)
        amount = super().first_value(key)
        if not size or amount == 0:
            return amount
        return cancelled(("/", amount, self.value(size, self.model, at_start=True)))

    def first_value(self, key: str) -> MathTree:
        firsts = {name: e.periods[0].changes.get(key) for name, e in self._problem.experiments.items()}
        if not any(firsts.values()):
            return super().first_value(key)
        values = {}
        for name, formula in firsts.items():
            if formula is None:
                values[name] = self._own(key)
            else:
                own = {key: self._own(key)} if key in names_in(formula.tree) else None
                values[name] = self.resolved(formula, own, at_start=True)
        if key not in self.varying and all(isinstance(value, float) for value in values.values()):
            if min(values.values()) < 0:
                self.signed.add(self.names[key])
            return self.columns.add(self.names[key], values)
        return self.as_amount(key, self.columns.choice(f"{key}_start", values), self.model, at_start=True)

    def start_lines(self) -> list[str]:
        experiments = self._problem.experiments
        steady = self.columns.choice("preequilibrated", {n: float(e.starts_steady) for n, e in experiments.items()})
        lines = [] if self.beginning.time == 0 else [f"start at {written(self.beginning.time)}"]
        if steady != 0:
            lines.append("start steady" if steady == 1 else f"start steady when {steady} == 1")
        return lines

    def change_lines(self) -> Iterator[str]:
        """One for the second period of every experiment, one for the third, and so on."""
        experiments = self._problem.experiments
        for position in range(1, max(len(experiment.periods) for experiment in experiments.values())):
            periods = {name: experiment.period(position) for name, experiment in experiments.items()}
            targets = itertools.chain.from_iterable(period.changes for period in periods.values())
            values = {
                key: self.columns.choice(f"{key}_{position + 1}", {n: self._after(key, p) for n, p in periods.items()})
                for key in dict.fromkeys(targets)
                if key in self._changed
            }
            if values:
                time = self.columns.choice(f"time_{position + 1}", {n: p.time for n, p in periods.items()})
                changes = (f"{self.names[key]} = {written(amount)}" for key, amount in self._amounts(values).items())
                yield f"at {written(time)}: {', '.join(changes)}"

    def _after(self, key: str, period: Period) -> MathTree:
        formula = period.changes.get(key)
        if formula and formula.tree is not None:
            return self.resolved(formula)
        is_constant = self.elements[key].getTypeCode() == libsbml.SBML_PARAMETER and key not in self.rates
        return self._own(key) if formula and is_constant else self.value(key, self.model)

    def _amounts(self, values: dict[str, MathTree]) -> dict[str, MathTree]:
        """When a compartment is resized, a species whose name stands for a concentration keeps that."""
        resized = [key for key in self.states if self.divisor(key) in values]
        amounts = {}
        for key, value in ({key: self.value(key, self.model) for key in resized} | values).items():
            size = self.divisor(key)
            amounts[key] = ("*", value, values[size]) if size in values else self.as_amount(key, value, self.model)
        return amounts

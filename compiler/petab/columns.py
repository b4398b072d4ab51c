"""Values that differ between experiments or readings, as fixed parameters that columns of the data set."""

from collections.abc import Callable, Hashable, Mapping

from ..sbml.trees import MathTree, written


class Columns[Key: Hashable]:
    def __init__(self, fresh: Callable[[str], str]) -> None:
        self._fresh = fresh
        self.cells: dict[str, dict[Key, float]] = {}
        self.lines: list[str] = []  # that declare them

    def add(self, name: str, numbers: Mapping[Key, float]) -> float:
        """For a parameter that is declared elsewhere. Gives a value for it to have there."""
        if len(set(numbers.values())) > 1:
            self.cells[name] = dict(numbers)
        return next(iter(numbers.values()))

    def _declared(self, name: str, numbers: Mapping[Key, float]) -> MathTree:
        if len(set(numbers.values())) == 1:
            return next(iter(numbers.values()))
        name = self._fresh(name)
        self.lines.append(f"{name} = {written(self.add(name, numbers))}")
        return name

    def choice(self, name: str, values: Mapping[Key, MathTree]) -> MathTree:
        """A formula that has each key's value. Numbers go in a column; among formulas, a column of cases chooses."""
        numbers = {key: value for key, value in values.items() if isinstance(value, float)}
        if len(numbers) == len(values):
            return self._declared(name, numbers)
        filled = dict.fromkeys(values, next(iter(numbers.values()), 0.0)) | numbers
        number = self._declared(f"{name}_value", filled)
        options = {key: number if key in numbers else value for key, value in values.items()}
        cases = {option: float(case) for case, option in enumerate(dict.fromkeys(options.values()), 1)}
        column = self._declared(f"{name}_case", {key: cases[option] for key, option in options.items()})
        *tested, last = cases
        parts = [part for option in tested for part in (option, ("==", column, cases[option]))]
        return ("piecewise", *parts, last) if tested else last

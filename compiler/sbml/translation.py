"""An SBML model -> statements. Every species becomes an amount, and whatever else changes becomes a species."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import libsbml

from ..language.syntax import written_side
from ..language.vocabulary import RESERVED
from .document import Refusal, unsupported
from .formulas import MAX_NODES, MathTree, Reader, children, factors, forward_and_back, quotient, walk, written

# A comparison of the time with a constant: which side the time is on, and whether it excludes equality.
_TRIGGERS = {
    libsbml.AST_RELATIONAL_GEQ: ((0,), False),
    libsbml.AST_RELATIONAL_GT: ((0,), True),
    libsbml.AST_RELATIONAL_LEQ: ((1,), False),
    libsbml.AST_RELATIONAL_LT: ((1,), True),
    libsbml.AST_RELATIONAL_EQ: ((0, 1), False),
}
_VALUE_ATTRIBUTES = {
    libsbml.SBML_SPECIES: "InitialAmount",
    libsbml.SBML_COMPARTMENT: "Size",
    libsbml.SBML_PARAMETER: "Value",
}


class Translation:
    def __init__(self, model: Any, level: int) -> None:
        self.model = model
        self.level = level
        self.species = {species.getId(): species for species in model.getListOfSpecies()}
        others = (*model.getListOfCompartments(), *model.getListOfParameters())
        self.symbols = self.species | {element.getId(): element for element in others}
        self.rules = {rule.getVariable(): rule for rule in model.getListOfRules() if rule.isAssignment()}
        self.rates = {rule.getVariable(): rule for rule in model.getListOfRules() if rule.isRate()}
        self.starts = {given.getSymbol(): given for given in model.getListOfInitialAssignments()}
        jumps = {a.getVariable(): a for event in model.getListOfEvents() for a in event.getListOfEventAssignments()}
        for target, element in (self.rules | self.rates | self.starts | jumps).items():
            if target not in self.symbols:
                raise unsupported(element, f"sets '{target}', a stoichiometry or an undeclared name")
        changing = self.species.keys() | self.rates.keys() | jumps.keys()
        self.states = [key for key in self.symbols if key in changing and key not in self.rules]
        self.varying = {*self.states, *self.rules}
        self.taken = {*self.symbols, *RESERVED}
        self.names = {key: self._fresh(key) if key in RESERVED else key for key in self.symbols}
        self.values: dict[str, float] = {}  # of the plain parameters, by our name
        self.local = {reaction.getId(): self._local_parameters(reaction) for reaction in model.getListOfReactions()}
        self._initial: dict[str, MathTree] = {}
        for key, species in self.species.items():
            held = species.getConstant() or key in self.rates or key in jumps
            if held and self._compartment(key) in self.varying:
                raise unsupported(species, "has a set concentration in a compartment whose size changes")

    def _fresh(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def text(self) -> str:
        constants = [line for key in self.symbols if key not in self.varying for line in self._constant(key)]
        constants += [f"{n} = {written(self.values[n])}" for names in self.local.values() for n in names.values()]
        observed = [key for key in self.symbols if key in self.species or key in self.rates]
        sections = [
            ["# Converted from SBML. Species are amounts. To estimate a parameter k, add a line 'k ~ uniform(0, 1)'."],
            [f"species {self.names[key]} = {written(self._start(key))}" for key in self.states],
            constants,
            [f"{self.names[key]} = {self._assigned(key, rule)}" for key, rule in self.rules.items()],
            [self._reaction(reaction) for reaction in self.model.getListOfReactions()],
            [f"{self.names[key]}' = {self._assigned(key, rule)}" for key, rule in self.rates.items()],
            list(self._events()),
            [f"observe {self.names[key]}" for key in observed if observed != self.states],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def _compartment(self, key: str) -> str | None:
        """Of a species whose name stands for a concentration."""
        species = self.species.get(key)
        if species is None or species.getHasOnlySubstanceUnits():
            return None
        compartment = self.model.getCompartment(species.getCompartment())
        if compartment is None:
            raise unsupported(species, "is in no declared compartment")
        return None if compartment.getSpatialDimensionsAsDouble() == 0 else compartment.getId()

    def _symbol(self, key: str, user: Any, *, at_start: bool) -> MathTree:
        if reaction := self.model.getReaction(key):
            return self._read(reaction, reaction.getKineticLaw().getMath(), at_start=at_start)
        if key not in self.symbols:
            raise unsupported(user, f"reads '{key}', a stoichiometry or an undeclared name")
        if at_start and key in self.varying:
            value = self._start(key)
        else:
            value = self.names[key]
            if key not in self.varying and key not in self.starts:
                self._declared(key)
        size = self._compartment(key)
        return quotient(*factors(("/", value, self._symbol(size, user, at_start=at_start)))) if size else value

    def _read(self, element: Any, node: Any, *, at_start: bool = False) -> MathTree:
        is_reaction = element.getTypeCode() == libsbml.SBML_REACTION
        reader = Reader(element, lambda key: self._symbol(key, element, at_start=at_start), 0.0 if at_start else "t")
        formula = reader.read(node, self.local[element.getId()] if is_reaction else {})
        for count, part in enumerate(itertools.islice(walk(formula), MAX_NODES + 1)):
            if count == MAX_NODES or part != part:
                raise unsupported(element, "has too long a formula" if part == part else "uses 'notanumber'")
        return formula

    def _amount(self, key: str, element: Any, *, at_start: bool = False) -> MathTree:
        """What a rule or an assignment gives to `key`, as an amount."""
        formula = self._read(element, element.getMath(), at_start=at_start)
        size = self._compartment(key)
        return quotient(*factors(("*", formula, self._symbol(size, element, at_start=at_start)))) if size else formula

    def _assigned(self, key: str, element: Any) -> str:
        return written(self._amount(key, element))

    def _declared(self, key: str) -> MathTree:
        element = self.symbols[key]
        if key in self.species and element.isSetInitialConcentration():
            size = self._symbol(element.getCompartment(), element, at_start=True)
            return element.getInitialConcentration() and ("*", element.getInitialConcentration(), size)
        attribute = _VALUE_ATTRIBUTES[element.getTypeCode()]
        value = getattr(element, f"get{attribute}")()
        if not getattr(element, f"isSet{attribute}")() or math.isnan(value):
            raise Refusal(element.getLine(), f"The {element.getElementName()} '{key}' has no value. Give it one.")
        return value

    def _start(self, key: str) -> MathTree:
        if key not in self._initial:
            given = self.starts.get(key) or self.rules.get(key)
            self._initial[key] = self._amount(key, given, at_start=True) if given else self._declared(key)
        return self._initial[key]

    def _constant(self, key: str) -> Iterator[str]:
        try:
            value = self._start(key)
        except Refusal:
            if key in self.starts:
                raise
            return  # it has no value, which matters only where it is read
        if isinstance(value, float):
            self.values[self.names[key]] = value
        yield f"{self.names[key]} = {written(value)}"

    def _local_parameters(self, reaction: Any) -> dict[str, str]:
        law = reaction.getKineticLaw()
        names = {}
        for parameter in map(law.getParameter, range(law.getNumParameters())):
            if not parameter.isSetValue():
                raise Refusal(parameter.getLine(), f"The parameter '{parameter.getId()}' has no value. Give it one.")
            names[parameter.getId()] = name = self._fresh(f"{reaction.getId()}_{parameter.getId()}")
            self.values[name] = parameter.getValue()
        return names

    def _side(self, reaction: Any, references: Any) -> Counter[str]:
        side: Counter[str] = Counter()
        for reference in references:
            species = self.species.get(reference.getSpecies())
            count = reference.getStoichiometry()
            count /= reference.getDenominator()
            if species is None:
                raise unsupported(reaction, f"has the undeclared species '{reference.getSpecies()}'")
            if not species.getBoundaryCondition() and not species.getConstant():
                if not (count >= 0 and count % 1 == 0):
                    raise unsupported(reaction, f"has the stoichiometry {count:g} for '{species.getId()}'")
                side[self.names[species.getId()]] += int(count)
        return +side

    def _law(self, law: MathTree, reactants: Mapping[str, int]) -> str:
        """As mass action, if it is a constant times each reactant once."""
        above, below = factors(law)
        above, below = factors(quotient(above, below))
        rest = [factor for factor in above if factor not in reactants]
        values = [self.values.get(factor, factor) for factor in (*rest, *below)]
        is_constant = all(isinstance(value, float) and value >= 0 for value in values)
        if is_constant and all(above.count(name) == count == 1 for name, count in reactants.items()):
            return written(quotient(rest, below))
        return f"propensity({written(quotient(above, below))})"

    def _reaction(self, reaction: Any) -> str:
        sides = [self._side(reaction, part) for part in (reaction.getListOfReactants(), reaction.getListOfProducts())]
        left, right = map(written_side, sides)
        law = self._read(reaction, reaction.getKineticLaw().getMath())
        label = f"{reaction.getId()}: ".lstrip(": ")
        # Each direction fires on its own, so a net rate would understate the noise.
        halves = forward_and_back(law) if reaction.getReversible() else None
        if halves:
            return f"{label}{left} <-> {right} @ {', '.join(map(self._law, halves, sides))}"
        return f"{label}{left} -> {right} @ {self._law(law, sides[0])}"

    def _firing_time(self, event: Any) -> MathTree | None:
        trigger = event.getTrigger()
        test = trigger and trigger.getMath()
        sides, is_strict = _TRIGGERS.get(test and test.getType(), ((), False))
        parts = [self._read(event, part) for part in children(test)] if sides else []
        time = next((parts[1 - side] for side in sides if len(parts) == 2 and parts[side] == "t"), "t")
        if {"t", *map(self.names.__getitem__, self.varying)}.intersection(p for p in walk(time) if isinstance(p, str)):
            raise unsupported(event, "has a trigger other than a fixed time, such as a state")
        value = self.values.get(time, time)
        if isinstance(value, float) and (value < 0 or (value == 0 and not is_strict)):
            # True from the start, it fires only if it counts as false before.
            return 0.0 if self.level > 2 and not trigger.getInitialValue() else None
        return time

    def _events(self) -> Iterator[str]:
        """Events at one time are joined, so that each reads the state before any of them."""
        joined: dict[MathTree, tuple[MathTree, dict[str, str]]] = {}
        for event in self.model.getListOfEvents():
            time = self._firing_time(event)
            if time is not None:
                _, changes = joined.setdefault(self.values.get(time, time), (time, {}))
                for assignment in event.getListOfEventAssignments():
                    key = assignment.getVariable()
                    if key in changes:
                        raise unsupported(event, f"sets '{key}' at the same time as another event")
                    changes[key] = f"{self.names[key]} = {self._assigned(key, assignment)}"
        return (f"at {written(time)}: {', '.join(changes.values())}" for time, changes in joined.values() if changes)

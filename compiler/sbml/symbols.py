"""What the names of an SBML model stand for. Every species is an amount, and whatever else changes is a species."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import libsbml

from ..language.vocabulary import LOGIC, RESERVED
from .document import Refusal, unsupported
from .formulas import MAX_NODES, Reader
from .trees import MathTree, as_number, cancelled, signed_sum, walk

_VALUE_ATTRIBUTES = {
    libsbml.SBML_SPECIES: "InitialAmount",
    libsbml.SBML_COMPARTMENT: "Size",
    libsbml.SBML_PARAMETER: "Value",
}


class Role(NamedTuple):
    """A species' part in a reaction that changes it."""

    reaction: Any
    reference: Any
    is_product: bool


def assignments_of(event: Any) -> list[Any]:
    """Level 3 lets an element leave out its formula, and it then has no effect."""
    return [assignment for assignment in event.getListOfEventAssignments() if assignment.isSetMath()]


class Beginning(NamedTuple):
    """How a solve starts. It may differ between experiments."""

    time: MathTree = 0.0
    latest: float = 0.0
    may_be_steady: bool = False


class Symbols:
    def __init__(self, model: Any, changed: Collection[str] = ()) -> None:
        """`changed` are set in the course of a solve, by something other than the model."""
        self.model = model
        self.beginning = Beginning()
        self.signed: set[str] = set()  # the names of constants that may be given a negative value
        self.species = {species.getId(): species for species in model.getListOfSpecies()}
        self.roles: dict[str, list[Role]] = defaultdict(list)
        references = [reference for reaction in model.getListOfReactions() for reference in self._note_roles(reaction)]
        others = (*model.getListOfCompartments(), *model.getListOfParameters(), *references)
        self.elements = self.species | {element.getId(): element for element in others if element.isSetId()}
        rules = [rule for rule in model.getListOfRules() if rule.isSetMath()]
        self.rules = {rule.getVariable(): rule for rule in rules if rule.isAssignment()}
        self.rates = {rule.getVariable(): rule for rule in rules if rule.isRate()}
        self.starts = {given.getSymbol(): given for given in model.getListOfInitialAssignments() if given.isSetMath()}
        jumps = {a.getVariable(): a for event in model.getListOfEvents() for a in assignments_of(event)}
        for target, element in (self.rules | self.rates | self.starts | jumps).items():
            if target not in self.elements:
                raise unsupported(element, f"sets '{target}', an undeclared name")
        changing = self.species.keys() | self.rates.keys() | jumps.keys() | set(changed)
        self.states = [key for key in self.elements if key in changing and key not in self.rules]
        self.varying = {*self.states, *self.rules}
        self._taken = {*self.elements, *RESERVED, *LOGIC}
        self.names = {key: self.fresh(key) if key in RESERVED or key == "not" else key for key in self.elements}
        self.local_values: dict[str, float] = {}
        self._local = {reaction.getId(): self._local_parameters(reaction) for reaction in model.getListOfReactions()}
        self._initial: dict[str, MathTree] = {}

    def _note_roles(self, reaction: Any) -> list[Any]:
        sides = ((reaction.getListOfReactants(), False), (reaction.getListOfProducts(), True))
        roles = [Role(reaction, reference, is_product) for side, is_product in sides for reference in side]
        for role in roles:
            species = self.species.get(role.reference.getSpecies())
            if species is None:
                raise unsupported(reaction, f"has the undeclared species '{role.reference.getSpecies()}'")
            if not species.getBoundaryCondition() and not species.getConstant():
                self.roles[species.getId()].append(role)
        return [role.reference for role in roles]

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _local_parameters(self, reaction: Any) -> dict[str, str]:
        law = reaction.getKineticLaw()
        names = {}
        for parameter in map(law.getParameter, range(law.getNumParameters())):
            if not parameter.isSetValue():
                raise Refusal(parameter.getLine(), f"The parameter '{parameter.getId()}' has no value. Give it one.")
            names[parameter.getId()] = name = self.fresh(f"{reaction.getId()}_{parameter.getId()}")
            self.local_values[name] = parameter.getValue()
        return names

    def compartment(self, key: str) -> str | None:
        """Of a species that can have a concentration."""
        species = self.species.get(key)
        if species is None:
            return None
        compartment = self.model.getCompartment(species.getCompartment())
        if compartment is None:
            raise unsupported(species, "is in no declared compartment")
        return None if compartment.getSpatialDimensionsAsDouble() == 0 else compartment.getId()

    def divisor(self, key: str) -> str | None:
        """The compartment of a species whose name stands for a concentration."""
        is_amount = key not in self.species or self.species[key].getHasOnlySubstanceUnits()
        return None if is_amount else self.compartment(key)

    def value(self, key: str, user: Any, *, at_start: bool = False) -> MathTree:
        """What the name stands for in a formula."""
        if reaction := self.model.getReaction(key):
            return self.law(reaction, at_start=at_start)
        if key not in self.elements:
            raise unsupported(user, f"reads '{key}', an undeclared name")
        if at_start and key in self.varying:
            value = self.start(key)
        else:
            value = self.names[key]
            self.require_value(key)
        size = self.divisor(key)
        return cancelled(("/", value, self.value(size, user, at_start=at_start))) if size else value

    def require_value(self, key: str) -> None:
        if key not in self.varying and key not in self.starts:
            self._declared(key)

    def read(self, element: Any, node: Any, *, at_start: bool = False) -> MathTree:
        reader = Reader(
            element,
            resolve=lambda key: self.value(key, element, at_start=at_start),
            rate_of=lambda key: self._rate_of(key, element, at_start=at_start),
            time=self.beginning.time if at_start else "t",
        )
        is_reaction = element.getTypeCode() == libsbml.SBML_REACTION
        formula = reader.read(node, self._local[element.getId()] if is_reaction else {})
        for count, part in enumerate(itertools.islice(walk(formula), MAX_NODES + 1)):
            if count == MAX_NODES or part != part:
                raise unsupported(element, "has too long a formula" if part == part else "uses 'notanumber'")
        return formula

    def formula(self, element: Any, *, at_start: bool = False) -> MathTree:
        return as_number(self.read(element, element.getMath(), at_start=at_start))

    def law(self, reaction: Any, *, at_start: bool = False) -> MathTree:
        return as_number(self.read(reaction, reaction.getKineticLaw().getMath(), at_start=at_start))

    def as_amount(self, key: str, value: MathTree, user: Any, *, at_start: bool = False) -> MathTree:
        size = self.divisor(key)
        return cancelled(("*", value, self.value(size, user, at_start=at_start))) if size else value

    def assigned(self, key: str, element: Any, *, at_start: bool = False) -> MathTree:
        """What a rule or an assignment gives to `key`, as an amount."""
        return self.as_amount(key, self.formula(element, at_start=at_start), element, at_start=at_start)

    def _declared(self, key: str) -> MathTree:
        element = self.elements[key]
        if element.getTypeCode() == libsbml.SBML_SPECIES_REFERENCE:
            return _plain_stoichiometry(element)
        if key in self.species and element.isSetInitialConcentration():
            size = self.value(element.getCompartment(), element, at_start=True)
            return element.getInitialConcentration() and ("*", element.getInitialConcentration(), size)
        attribute = _VALUE_ATTRIBUTES[element.getTypeCode()]
        value = getattr(element, f"get{attribute}")()
        if not getattr(element, f"isSet{attribute}")() or math.isnan(value):
            raise Refusal(element.getLine(), f"The {element.getElementName()} '{key}' has no value. Give it one.")
        return value

    def start(self, key: str) -> MathTree:
        if key not in self._initial:
            self._initial[key] = self.first_value(key)
        return self._initial[key]

    def first_value(self, key: str) -> MathTree:
        given = self.starts.get(key) or self.rules.get(key)
        return self.assigned(key, given, at_start=True) if given else self._declared(key)

    def count(self, role: Role, *, at_start: bool = False) -> MathTree:
        """How much of the species one unit of the reaction takes or gives."""
        reference = role.reference
        key = reference.getId()
        if reference.isSetStoichiometryMath():
            count = self.formula(reference.getStoichiometryMath(), at_start=at_start)
        elif key in self.varying or key in self.starts:
            count = self.value(key, role.reaction, at_start=at_start)
        else:
            count = _plain_stoichiometry(reference)
        factor = self.species[reference.getSpecies()].getConversionFactor() or self.model.getConversionFactor()
        if not factor:
            return count
        converted = self.value(factor, role.reaction, at_start=at_start)
        return converted if count == 1 else ("*", count, converted)

    def amount_rate(self, key: str, user: Any, *, at_start: bool = False) -> MathTree:
        """From a rate rule, or from the reactions."""
        if key in self.rules:
            raise unsupported(user, f"needs the rate of '{key}', which an assignment rule sets")
        if key in self.rates:
            rate = self.assigned(key, self.rates[key], at_start=at_start)
            growth = self._growth(key, user, at_start=at_start)
            return rate if growth == 0 else ("+", rate, growth)
        terms: dict[bool, list[MathTree]] = {True: [], False: []}
        for role in self.roles.get(key, ()):
            count = self.count(role, at_start=at_start)
            law = self.law(role.reaction, at_start=at_start)
            terms[role.is_product].append(law if count == 1 else ("*", count, law))
        return signed_sum(terms[True], terms[False])

    def _growth(self, key: str, user: Any, *, at_start: bool) -> MathTree:
        """The rate of the amount that keeps a concentration steady in a compartment that grows."""
        size = self.divisor(key)
        pace = self.amount_rate(size, user, at_start=at_start) if size else 0.0
        return 0.0 if pace == 0 else ("*", self.value(key, user, at_start=at_start), pace)

    def _rate_of(self, key: str, user: Any, *, at_start: bool) -> MathTree:
        if key not in self.elements:
            raise unsupported(user, f"needs the rate of '{key}', which is no variable")
        if key in self.rates:
            return self.formula(self.rates[key], at_start=at_start)
        rate = self.amount_rate(key, user, at_start=at_start)
        size = self.divisor(key)
        if not size:
            return rate
        return "/", ("-", rate, self._growth(key, user, at_start=at_start)), self.value(size, user, at_start=at_start)


def _plain_stoichiometry(reference: Any) -> float:
    """Level 3 has no default, but published files leave it out and mean 1."""
    count = reference.getStoichiometry()
    return 1.0 if math.isnan(count) else count / reference.getDenominator()

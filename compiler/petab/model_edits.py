"""Gives an SBML model the parameters that only a problem's tables declare, and their nominal values."""

import graphlib
from typing import Any

import libsbml

from ...base.errors import SojournError, suggestion
from ..sbml.formulas import children
from ..sbml.symbols import assignments_of
from ..sbml.trees import names_in
from .problem import Problem
from .tables import blaming


def changed_on_the_way(model: Any, problem: Problem) -> set[str]:
    """The targets of later periods, but for constants that are only given their first value again."""
    by_events = {given.getVariable() for event in model.getListOfEvents() for given in assignments_of(event)}
    changed = set()
    for first, *later in (experiment.periods for experiment in problem.experiments.values()):
        for key, formula in (change for period in later for change in period.changes.items()):
            moves = model.getSpecies(key) or model.getRateRule(key) or key in by_events
            is_repeated = key in first.changes and first.changes[key].tree == formula.tree
            if moves or not is_repeated or not names_in(formula.tree) <= problem.parameters.keys():
                changed.add(key)
    return changed


def prepare(model: Any, problem: Problem, changed: set[str]) -> None:
    for key, parameter in problem.parameters.items():
        element = _element(model, key) or _new_parameter(model, key)
        if element.getTypeCode() not in (libsbml.SBML_PARAMETER, libsbml.SBML_COMPARTMENT):
            raise SojournError(f"{parameter.place}: '{key}' is not a parameter of the model.")
        model.removeInitialAssignment(key)
        if model.getCompartment(key):
            element.setSize(parameter.nominal)
        else:
            element.setValue(parameter.nominal)
    targets = _declare_targets(model, problem)
    if problem.constants_follow and changed:
        with blaming(str(problem.model)):
            _let_constants_follow(model, changed, targets)


def _element(model: Any, key: str) -> Any:
    return model.getParameter(key) or model.getCompartment(key) or model.getSpecies(key) or model.getReaction(key)


def _new_parameter(model: Any, key: str) -> Any:
    parameter = model.createParameter()
    parameter.setId(key)
    return parameter


def _declare_targets(model: Any, problem: Problem) -> set[str]:
    """A condition may set a name that only the problem's formulas read. Gives all the targets."""
    changes = [item for e in problem.experiments.values() for period in e.periods for item in period.changes.items()]
    trees = [formula.tree for _, formula in changes]
    trees += [formula.tree for o in problem.observables.values() for formula in (o.value, o.spread)]
    trees += {tree for reading in problem.readings for given in reading.overrides for tree in given}
    read = set().union(*map(names_in, trees))
    for key, formula in changes:
        if model.getReaction(key) or not (_element(model, key) or key in read):
            known = [element.getId() for element in (*model.getListOfParameters(), *model.getListOfSpecies())]
            raise SojournError(f"{formula.place}: the model has no '{key:.60}' to set. {suggestion(key, known)}")
        if not _element(model, key):
            _new_parameter(model, key)
    return {key for key, _ in changes}


def _names_read(node: Any) -> set[str]:
    found = set()
    stack = [node]
    while stack:
        part = stack.pop()
        stack += children(part)
        if part.isName():
            found.add("time" if part.getType() == libsbml.AST_NAME_TIME else part.getName())
    return found


def _let_constants_follow(model: Any, changed: set[str], targets: set[str]) -> None:
    """An initial assignment that reads a changed parameter, and nothing but constants, becomes a rule."""
    moving = {rule.getVariable() for rule in model.getListOfRules()} | {"time"}
    moving |= {species.getId() for species in model.getListOfSpecies()}
    moving |= {given.getVariable() for event in model.getListOfEvents() for given in assignments_of(event)}
    reads = {
        given.getSymbol(): _names_read(given.getMath())
        for given in model.getListOfInitialAssignments()
        if given.isSetMath() and model.getParameter(given.getSymbol()) and given.getSymbol() not in moving | targets
    }
    following = changed - moving
    for key in graphlib.TopologicalSorter(reads).static_order():
        if key in reads and reads[key] & following and not reads[key] & moving:
            rule = model.createAssignmentRule()
            rule.setVariable(key)
            rule.setMath(model.getInitialAssignment(key).getMath())
            model.removeInitialAssignment(key)
            following.add(key)

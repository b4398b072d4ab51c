"""Reads an SBML document, and refuses the constructs that a model file has no words for."""

from typing import Any
from xml.parsers import expat

import libsbml

MAX_DEPTH = 200  # libSBML recurses, and would overflow the stack
_ANNOTATING_PACKAGES = ("layout", "render", "groups", "l3v2extendedmath")


class Refusal(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line = max(line, 1)
        self.problem = problem


def unsupported(element: Any, what: str) -> Refusal:
    name = element.getId() or getattr(element, "getVariable", str)()
    subject = f"The {element.getElementName()} '{name}'" if name else f"The {element.getElementName()}"
    return Refusal(element.getLine(), f"{subject} {what}, which Sojourn does not support.")


def _check_xml(xml: str) -> None:
    parser = expat.ParserCreate()
    depth = [0]

    def step(change: int) -> None:
        depth[0] += change
        if depth[0] > MAX_DEPTH:
            raise Refusal(parser.CurrentLineNumber, f"Elements may nest at most {MAX_DEPTH} deep.")

    parser.StartElementHandler = lambda *_: step(1)
    parser.EndElementHandler = lambda *_: step(-1)
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        raise Refusal(error.lineno, f"This is not well-formed XML ({expat.ErrorString(error.code)}).") from None


def checked_model(xml: str) -> tuple[Any, Any]:
    """The document, which owns the model's memory, and the model."""
    _check_xml(xml)
    document = libsbml.readSBMLFromString(xml)
    for error in map(document.getError, range(document.getNumErrors())):
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR:
            raise Refusal(error.getLine(), f"This is not valid SBML: {' '.join(error.getMessage().split()):.400}")
    model = document.getModel()
    if model is None:
        raise Refusal(1, "This file holds no SBML model.")
    for plugin in map(document.getPlugin, range(document.getNumPlugins())):
        if plugin.getPackageName() not in _ANNOTATING_PACKAGES:
            raise unsupported(model, f"uses the SBML package '{plugin.getPackageName()}'")
    _check_elements(model)
    return document, model


def _check_elements(model: Any) -> None:
    if model.getNumConstraints():
        raise unsupported(model.getConstraint(0), "limits the values")
    for element in (model, *model.getListOfSpecies()):
        if element.isSetConversionFactor():
            raise unsupported(element, "has a conversion factor")
    for rule in model.getListOfRules():
        if rule.isAlgebraic():
            raise unsupported(rule, "is an algebraic rule")
    for reaction in model.getListOfReactions():
        if reaction.isSetFast() and reaction.getFast():
            raise unsupported(reaction, "is a fast reaction")
        if not reaction.isSetKineticLaw():
            raise unsupported(reaction, "has no kinetic law")
        if any(
            part.isSetStoichiometryMath() for part in (*reaction.getListOfReactants(), *reaction.getListOfProducts())
        ):
            raise unsupported(reaction, "has a variable stoichiometry")
    for event in model.getListOfEvents():
        for what in ("Delay", "Priority"):
            if getattr(event, f"isSet{what}")():
                raise unsupported(event, f"has a {what.lower()}")

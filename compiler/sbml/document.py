"""Reads an SBML document, and refuses the constructs that a model file has no words for."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.parsers import expat

import libsbml

from ...base.errors import SojournError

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


def _read(xml: str) -> Any:
    _check_xml(xml)
    document = libsbml.readSBMLFromString(xml)
    _refuse_errors(document, "This is not valid SBML")
    return document


def _refuse_errors(document: Any, problem: str) -> None:
    for error in map(document.getError, range(document.getNumErrors())):
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR:
            raise Refusal(error.getLine(), f"{problem}: {' '.join(error.getMessage().split()):.400}")


@contextlib.contextmanager
def opened(xml: str, file: str) -> Iterator[Any]:
    """The model, whose memory lives within the block. A refusal there becomes an error with its line."""
    try:
        document = _checked_document(xml, Path(file))
        yield document.getModel()
    except Refusal as refusal:
        raise SojournError(f"{file}:{refusal.line}: {refusal.problem}") from None
    except RecursionError:
        raise SojournError(f"{file}: its formulas are defined in terms of themselves, or nest too deeply.") from None


def _checked_document(xml: str, path: Path) -> Any:
    document = _read(xml)
    if document.getModel() is None:
        raise Refusal(1, "This file holds no SBML model.")
    for plugin in map(document.getPlugin, range(document.getNumPlugins())):
        if plugin.getPackageName() not in (*_ANNOTATING_PACKAGES, "comp"):
            raise unsupported(document.getModel(), f"uses the SBML package '{plugin.getPackageName()}'")
    parts = document.getModel().getPlugin("comp")
    if parts and parts.getNumSubmodels():
        _flatten(document, path)
    _check_elements(document.getModel())
    return document


def _flatten(document: Any, path: Path) -> None:
    """libSBML puts the submodels' elements in the model, as `submodel__name`."""
    _check_sources(document, path, {path.resolve()})
    document.setLocationURI(f"file:{path.resolve()}")
    properties = libsbml.ConversionProperties()
    properties.addOption("flatten comp", True)
    if document.convert(properties) != libsbml.LIBSBML_OPERATION_SUCCESS:
        _refuse_errors(document, "Its submodels cannot be flattened")
        raise Refusal(1, "Its submodels cannot be flattened.")


def _check_sources(document: Any, path: Path, seen: set[Path]) -> None:
    """Other files that hold submodels get the checks that this one had, before libSBML opens them."""
    definitions = document.getPlugin("comp")
    for definition in definitions.getListOfExternalModelDefinitions() if definitions else ():
        source = (path.parent / definition.getSource().removeprefix("file:")).resolve()
        if source in seen:
            continue
        seen.add(source)
        if not source.is_file():
            raise Refusal(definition.getLine(), f"The submodel's file '{definition.getSource():.200}' is not there.")
        try:
            _check_sources(_read(source.read_text(encoding="utf-8-sig", errors="replace")), source, seen)
        except Refusal as refusal:
            raise Refusal(definition.getLine(), f"{source.name}:{refusal.line}: {refusal.problem}") from None


def _check_elements(model: Any) -> None:
    if model.getNumConstraints():
        raise unsupported(model.getConstraint(0), "limits the values")
    for rule in model.getListOfRules():
        if rule.isAlgebraic():
            raise unsupported(rule, "is an algebraic rule")
    for reaction in model.getListOfReactions():
        if reaction.isSetFast() and reaction.getFast():
            raise unsupported(reaction, "is a fast reaction")
        if not reaction.isSetKineticLaw():
            raise unsupported(reaction, "has no kinetic law")
    for event in model.getListOfEvents():
        if event.isSetDelay() and event.getDelay().isSetMath():
            raise unsupported(event, "has a delay")

"""SBML -> the text of a model file. What cannot be carried over is refused by name."""

from pathlib import Path

from ...base.errors import SojournError, require_extra


def to_text(xml: str, file: str, *, concentrations: bool) -> str:
    require_extra("libsbml", "sbml", "Reading SBML")
    from .document import Refusal, checked_model
    from .translation import Translation

    try:
        _document, model = checked_model(xml, Path(file))
        return Translation(model, concentrations=concentrations).text()
    except Refusal as refusal:
        raise SojournError(f"{file}:{refusal.line}: {refusal.problem}") from None
    except RecursionError:
        raise SojournError(f"{file}: its formulas are defined in terms of themselves, or nest too deeply.") from None

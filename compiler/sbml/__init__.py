"""SBML -> the text of a model file. What cannot be carried over is refused by name."""

from ...base.errors import require_extra


def to_text(xml: str, file: str, *, concentrations: bool) -> str:
    require_extra("libsbml", "sbml", "Reading SBML")
    from .document import opened
    from .symbols import Symbols
    from .translation import Translation

    with opened(xml, file) as model:
        return Translation(Symbols(model)).text(concentrations=concentrations)

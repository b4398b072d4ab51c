"""Models and spaces from files and from text."""

from collections.abc import Mapping
from pathlib import Path

from ..base.files import shown
from ..compiler.files import PathLike, read_source
from ..compiler.language.diagnostics import ModelError, Source
from ..compiler.language.space import Choice, Member, space_of
from .model import Model
from .space import ModelSpace


def _member(stem: str, source: Source, member: Member) -> Model:
    label = ", ".join(f"{name}={value}" for name, value in member.choices.items())
    model = Model(f"{stem}[{label}]" if label else stem, source, (*member.combination.items(),), (*member.choices,))
    vars(model)["definition"] = member.definition  # known already, and slow to work out again for a million members
    return model


def from_source(stem: str, source: Source, choices: Mapping[str, Choice] | None = None) -> Model:
    given = dict(choices or {})
    model = _member(stem, source, Member(space_of(source).definition(given), given, given))
    for requirement in space_of(source).broken(given):
        raise ModelError(requirement.span, "The chosen values do not meet this requirement.", "Choose others.")
    model.layer()  # finds what is wrong with its numbers
    return model


def _all(stem: str, source: Source) -> ModelSpace:
    return ModelSpace(_member(stem, source, member) for member in space_of(source).members())


def _text_source(text: str, name: str) -> Source:
    return Source(f"<{name}>", text.replace("\r\n", "\n").replace("\r", "\n"))


def load(path: PathLike, *, choices: Mapping[str, Choice] | None = None, concentrations: bool = False) -> Model:
    """The model in a `.sj` or SBML file. For a file with `vary`, `choices` picks one member.

    With `concentrations`, an SBML model's species are observed as concentrations, not as amounts.
    """
    return from_source(Path(shown(path)).stem, read_source(path, concentrations=concentrations), choices)


def parse(text: str, *, name: str = "model", choices: Mapping[str, Choice] | None = None) -> Model:
    """The model that the text describes."""
    return from_source(name, _text_source(text, name), choices)


def load_space(*paths: PathLike) -> ModelSpace:
    """Every member of these files. A file without `vary` has one."""
    return ModelSpace(_all(Path(shown(path)).stem, read_source(path)) for path in paths)


def parse_space(text: str, *, name: str = "model") -> ModelSpace:
    """Every member of the space that the text describes."""
    return _all(name, _text_source(text, name))


def choice(text: str) -> Choice:
    """The value of a `vary` variable, from a command line."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def load_with(path: PathLike, settings: Mapping[str, str], *, concentrations: bool) -> tuple[Model, dict[str, str]]:
    """The member that the settings of `vary` variables pick, and the other settings."""
    source = read_source(path, concentrations=concentrations)
    variables = space_of(source).variables
    choices = {name: choice(text) for name, text in settings.items() if name in variables}
    return from_source(Path(shown(path)).stem, source, choices), {
        k: text for k, text in settings.items() if k not in choices
    }

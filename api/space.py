"""A set of models to compare."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from ..base.display import Card, Shown, counted
from ..base.errors import SojournError, check_choice
from ..base.spelling import as_known
from ..compiler.language.space import MAX_MEMBERS, Choice
from ..compiler.wiring import wiring
from ..simulation.parameters import Params, check_settable
from .model import Model


class ModelSpace(Sequence[Model], Shown):
    """Models, from any iterable of models or spaces."""

    def __init__(self, models: Iterable["Model | ModelSpace"]) -> None:
        self._models: list[Model] = []
        for item in models:
            if not isinstance(item, Model | ModelSpace):
                raise SojournError(f"A space is made of models, not of {item!r:.60}. Use load() or parse().")
            self._models += [item] if isinstance(item, Model) else item
            if len(self._models) > MAX_MEMBERS:
                raise SojournError(f"A space may have at most a million ({MAX_MEMBERS:,}) members.")

    @overload
    def __getitem__(self, index: int) -> Model: ...
    @overload
    def __getitem__(self, index: slice) -> "ModelSpace": ...
    def __getitem__(self, index: Any) -> Any:
        return ModelSpace(self._models[index]) if isinstance(index, slice) else self._models[index]

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __add__(self, other: "Model | ModelSpace") -> "ModelSpace":
        return ModelSpace([self, other])

    def where(self, **choices: Choice) -> "ModelSpace":
        """The members that make these choices."""
        chosen = ModelSpace(model for model in self if choices.items() <= model.choices.items())
        if not chosen:
            known = self.variables
            for name, value in choices.items():
                check_choice(name, known, "'vary' variable")
                if value not in known[name]:
                    raise SojournError(f"No member has {name} = {value}. It takes: {str(known[name])[1:-1]:.200}.")
            raise SojournError(f"No member has {' and '.join(f'{name} = {value}' for name, value in choices.items())}.")
        return chosen

    def with_params(self, params: Params) -> "ModelSpace":
        """With these values fixed in each member that has such a parameter."""
        given = dict(params or {})
        own = [
            {name: value for name, value in given.items() if as_known(name, known) in known}
            for known in (model.definition.fixed.keys() | model.definition.priors.keys() for model in self)
        ]
        for name in given.keys() - {name for values in own for name in values}:
            check_settable(self[0].definition, name)
        return ModelSpace(model.with_params(values) for model, values in zip(self, own, strict=True))

    @property
    def variables(self) -> dict[str, list[Choice]]:
        """The values that each `vary` variable takes."""
        found: dict[str, dict[Choice, None]] = {}
        for model in self:
            for name, value in model.choices.items():
                found.setdefault(name, {})[value] = None
        return {name: list(values) for name, values in found.items()}

    @property
    def topologies(self) -> int:
        """How many ways there are of wiring the species, whatever the rates and waiting times."""
        return len({wiring(definition) for definition in {model.definition for model in self}})

    def headline(self) -> str:
        return f"{counted(len(self), 'member')} in {counted(self.topologies, 'topology', 'topologies')}"

    def card(self) -> Card:
        facts = {name: ", ".join(map(str, values)) for name, values in self.variables.items()}
        return Card(f"Model space of {self.headline()}", facts)

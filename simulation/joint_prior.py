"""The prior of all the parameters together, when some may read others."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..compiler import graph
from ..compiler.graph import Value
from ..compiler.language.definition import Definition
from ..compiler.network import DependentPrior
from ..compiler.values import Values
from ..runtime.priors import Law, Prior, from_normal
from .groups import Grouping
from .parameters import as_inputs

STANDARD = Prior("normal", (0.0, 1.0))


@dataclass(frozen=True, eq=False)
class _Line:
    """One declared parameter. What its prior reads is known by its position among the inputs."""

    places: slice  # in a vector
    prior: Prior | DependentPrior
    parents: dict[int, np.ndarray]  # for each of its groups, a place in the vector
    settings: dict[int, np.ndarray]

    def law(self, vectors: np.ndarray) -> Law:
        if isinstance(self.prior, Prior):
            return self.prior
        inputs = {position: vectors[:, places] for position, places in self.parents.items()} | self.settings
        return Law(self.prior.family, tuple(graph.compute(self.prior.arguments, inputs=inputs)), self.prior.truncation)


class JointPrior:
    """In z it is a standard normal: a parameter lies at the quantile of its z, given those that its prior reads."""

    def __init__(
        self,
        definition: Definition,
        given: Mapping[str, Value],
        places: Mapping[str, slice],
        groupings: Mapping[str, Grouping],
    ) -> None:
        """`places` and `groupings` are by declared parameter."""
        inputs = {own: [*places, *dict(own.settings if own else ())] for own in (None, *groupings.values())}
        values = {own: Values(definition, {**given, **as_inputs(names)}) for own, names in inputs.items()}
        self._lines: dict[str, _Line] = {}  # each after those that it reads
        for name in filter(places.__contains__, definition.parents):
            own = groupings.get(name)
            read = definition.parents[name]
            parents = {
                inputs[own].index(parent): places[parent].start + _enclosing(own, groupings.get(parent))
                for parent in read & places.keys()
            }
            columns = {inputs[own].index(key): np.array(column) for key, column in (own.settings if own else ())}
            prior = values[own].prior(definition.priors[name])
            self._lines[name] = _Line(places[name], prior, parents, columns)
        self.priors = [self._lines[name].prior for name, own in places.items() for _ in range(own.start, own.stop)]
        # What samplers draw: a parameter itself, or the z of one whose prior reads others.
        self.independent = [prior if isinstance(prior, Prior) else STANDARD for prior in self.priors]
        self.dependent = [name for name, line in self._lines.items() if isinstance(line.prior, DependentPrior)]

    @np.errstate(all="ignore")
    def fill(self, vectors: np.ndarray, z: np.ndarray, names: Collection[str]) -> None:
        """Works out these declared parameters, in place. NaN where the arguments of a prior are not valid."""
        for line in (line for name, line in self._lines.items() if name in names):
            law = line.law(vectors)
            found = law.from_normal(z[:, line.places])
            vectors[:, line.places] = found if law is line.prior else np.where(law.is_valid, found, np.nan)

    def from_independent(self, values: np.ndarray) -> np.ndarray:
        if not self.dependent:
            return values
        vectors = values.copy()
        self.fill(vectors, values, self.dependent)
        return vectors

    def from_normal(self, z: np.ndarray) -> np.ndarray:
        return self.from_independent(from_normal(self.independent, z))

    def to_normal(self, vectors: np.ndarray) -> np.ndarray:
        """It is not finite on a bound or beyond one."""
        z = np.empty_like(vectors)
        for line in self._lines.values():
            z[:, line.places] = line.law(vectors).to_normal(vectors[:, line.places])
        return z

    @property
    def at_the_medians(self) -> Sequence[Prior]:
        """Each prior, with the parameters that it reads at their medians."""
        medians = self.from_normal(np.zeros((1, len(self.priors))))
        priors = list(self.independent)
        for line in map(self._lines.__getitem__, self.dependent):
            law = line.law(medians)
            rows = np.vstack(np.broadcast_arrays(*law.arguments, medians[:, line.places])[:-1]).T.tolist()
            priors[line.places] = [Prior(law.family, tuple(row), law.truncation) for row in rows]
        return priors


def _enclosing(own: Grouping | None, parents: Grouping | None) -> np.ndarray:
    """For each group of a parameter, which of its parent's it lies in."""
    if own is None or parents is None:
        return np.zeros(1, int)
    labels = own.labels if own == parents else dict(own.within)[parents.column]
    position = {label: index for index, label in enumerate(parents.labels)}
    return np.array([position[label] for label in labels])

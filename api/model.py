"""The model that users hold."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..base.display import Card, Shown
from ..base.errors import SojournError
from ..base.seeds import checked_seed
from ..compiler.graph import STEADY, Value, argument, evaluate, level
from ..compiler.hidden import HiddenLayer, hide
from ..compiler.instantiation import instantiate
from ..compiler.language.canonical import canonical
from ..compiler.language.checker import Definition
from ..compiler.language.diagnostics import Source
from ..compiler.language.space import space_of
from ..compiler.network import Network
from ..runtime.priors import Prior
from ..runtime.solver import DEFAULT_TOLERANCE
from ..simulation import solving
from ..simulation.outputs import wanted
from ..simulation.parameters import Constants, Params, Signature, bind, check_settable, numbers
from ..simulation.runs import RunOptions, Simulation, run_count
from ..simulation.trajectories import Trajectories

if TYPE_CHECKING:
    import pandas as pd

    from ..inference.data.reading import Source as DataSource
    from ..inference.likelihood.comparison import ScoringOptions
    from ..inference.likelihood.function import Likelihood
    from ..inference.spaces.store import Location
    from ..simulation.build import Build
    from ..simulation.waits import Waits
    from .fit import Fit

Choices = tuple[tuple[str, int | str], ...]


@dataclass(frozen=True, repr=False)
class Model(Shown):
    """One model. Make it with `load` or `parse`; it pickles as its text."""

    name: str
    source: Source
    combination: Choices = ()  # a value for every `vary` variable
    deciding: tuple[str, ...] = ()  # the variables that matter to this member
    overrides: Constants = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.name, self.source, self.combination, self.deciding, self.overrides)

    @functools.cached_property
    def definition(self) -> Definition:
        return space_of(self.source).definition(dict(self.combination))

    @property
    def text(self) -> str:
        return self.source.text

    @property
    def family(self) -> str:
        """The name without a member's choices."""
        return self.name.rpartition("[")[0] if self.deciding else self.name

    @property
    def choices(self) -> dict[str, int | str]:
        return {name: value for name, value in self.combination if name in self.deciding}

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(self.definition.species)

    @property
    def observables(self) -> tuple[str, ...]:
        return tuple(self.definition.observables)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The estimated parameters, in order of declaration."""
        return tuple(name for name in self.definition.priors if name not in dict(self.overrides))

    @property
    def priors(self) -> dict[str, Prior]:
        priors = self.layer().network.priors
        return {name: priors[name] for name in self.parameters}

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that are not estimated."""
        return tuple(name for name in self.definition.fixed | dict(self.overrides) if name not in self.parameters)

    @property
    def is_noisy(self) -> bool:
        """Whether it is fitted to measurements of its deterministic solution, and not to moments."""
        return bool(self.definition.noises)

    @property
    def default_method(self) -> str:
        return "ode" if self.is_noisy or self.definition.derivatives else "moments"

    @functools.cached_property
    def digest(self) -> str:
        """A hash of what the model says. Comments, spacing, its name and the rest of its space do not count."""
        values = sorted(item for item in self._values.items() if item[0] in self.definition.used)
        return hashlib.sha256(repr((canonical(self.definition), values, self.parameters)).encode()).hexdigest()

    @property
    def _values(self) -> dict[str, Value]:
        given = {name: float(value) for name, value in self.combination if name in self.definition.numbers}
        return {**given, **dict(self.overrides)}

    def network(self, values: Mapping[str, Value]) -> Network:
        return instantiate(self.definition, {**self._values, **values})

    def layer(self, signature: Signature | None = None) -> HiddenLayer:
        """The hidden layer; by default, with the estimated parameters as its inputs."""
        return _layer(self, Signature((), self.parameters) if signature is None else signature)

    def with_params(self, params: Params) -> "Model":
        """A copy with these values fixed. An estimated parameter is then no longer estimated."""
        values = dict(self.overrides)
        for name, value in () if params is None else params.items():
            check_settable(self.definition, name)
            if numbers(name, value).ndim:
                raise SojournError(f"'{name}' needs one value here, not a list.")
            values[name] = float(value)
        return dataclasses.replace(self, overrides=tuple(sorted(values.items())))

    def evaluate(self, name: str, params: Params = None) -> Any:
        """The value of a parameter, or of a named expression that reads neither species nor the time."""
        binding = bind(self.definition, params)
        quantities = self.layer(binding.signature).network.quantities
        if name not in quantities or level(quantities[name]) > STEADY:
            raise SojournError(f"'{name}' is not a parameter or a constant expression of {self.name}.")
        values = evaluate([quantities[name]], binding.inputs)[:, 0]
        return values if binding.is_batch else float(values[0])

    def compile(self, params: Params = None, *, method: str | None = None, closure: str = "normal") -> "Build":
        """Build and cache the kernels of a method. The result has their hash, sizes, source and equations."""
        from ..simulation.build import Build

        build = Build(self.with_params(params), method or self.default_method, closure)
        build.load()
        return build

    def waits(self, params: Params = None) -> "Waits":
        """The waiting time of each channel and each species, by name."""
        from ..simulation.waits import Waits

        return Waits(self.with_params(params).layer(Signature()))

    def moments(
        self,
        times: Any,
        params: Params = None,
        *,
        closure: str = "normal",
        means_only: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
        workers: int | None = None,
    ) -> "pd.DataFrame":
        """Means, variances and covariances of the observables, as a summary table. `closure` may be "lna"."""
        signature, inputs, is_batch = bind(self.definition, params)
        return solving.moments(
            self.layer(signature),
            times,
            inputs,
            is_batch=is_batch,
            closure=closure,
            means_only=means_only,
            tolerance=tolerance,
            workers=workers,
        )

    def solve(
        self,
        times: Any,
        params: Params = None,
        *,
        noise: bool = False,
        runs: int | None = None,
        seed: int | None = None,
        outputs: str | Sequence[str] | None = None,
        hidden: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
        workers: int | None = None,
    ) -> Trajectories:
        """The deterministic solution. With `noise`, synthetic measurements of it, in `runs` replicates if given."""
        signature, inputs, is_batch = bind(self.definition, params)
        if is_batch or runs is not None:
            runs = run_count(runs, {"sets of parameters": len(inputs)} if is_batch else {})
        return solving.solve(
            self.layer(signature),
            times,
            inputs,
            wanted(outputs, hidden),
            runs=runs,
            random=np.random.default_rng(checked_seed(seed)) if noise else None,
            tolerance=tolerance,
            workers=workers,
        )

    def _simulation(self, times: Any, params: Params, options: RunOptions) -> Simulation:
        binding = bind(self.definition, params)
        return Simulation(self.layer(binding.signature), times, binding, **options)

    def simulate(self, times: Any, params: Params = None, **options: Unpack[RunOptions]) -> Trajectories:
        """Exact stochastic runs, by Gillespie's method. `result["X"]` has a row for each run."""
        return self._simulation(times, params, options).counts()

    def simulate_paths(self, until: float, params: Params = None, **options: Unpack[RunOptions]) -> "pd.DataFrame":
        """A row at the start of each run, at every change of an output, and at the end."""
        return self._simulation(until, params, options).paths()

    def simulate_moments(self, times: Any, params: Params = None, **options: Unpack[RunOptions]) -> "pd.DataFrame":
        """The sample moments of an ensemble, in memory that does not grow with the number of runs."""
        return self._simulation(times, params, options).moments()

    def likelihood(
        self, data: "DataSource", params: Params = None, **options: "Unpack[ScoringOptions]"
    ) -> "Likelihood":
        """The log-likelihood of the data, as a function of the estimated parameters."""
        from ..inference.likelihood.comparison import Scoring
        from ..inference.likelihood.function import Likelihood

        model = self.with_params(params)
        return Likelihood(model, Scoring.of(data, **options).calibrated([model]))

    def fit(
        self,
        data: "DataSource",
        params: Params = None,
        *,
        sampler: str = "nested",
        seed: int | None = None,
        draws: int | None = None,
        workers: int | None = None,
        out: "Location | None" = None,
        progress: bool | None = None,
        **options: "Unpack[ScoringOptions]",
    ) -> "Fit":
        """The posterior and the evidence. `sampler` may be "dynesty" or "nuts"; `out` is a result store."""
        from ..inference.fitting.estimation import Method
        from ..inference.likelihood.comparison import Scoring
        from .jobs import fit_one

        method = Method(sampler, seed, draws, workers)
        return fit_one(self.with_params(params), Scoring.of(data, **options), method, out, progress)

    def card(self) -> Card:
        layer = self.layer()
        network = layer.network
        facts = {
            "species": ", ".join(self.species),
            "observables": ", ".join(self.observables),
            "channels": ", ".join(channel.name for channel in network.channels),
            "equations": ", ".join(f"{name}'" for name in self.definition.derivatives),
            "hidden states": f"{len(layer.owner):,}" * (len(layer.owner) > len(self.species)),
            "estimated": ", ".join(f"{name} ~ {prior}" for name, prior in self.priors.items()),
            "fixed": ", ".join(f"{name} = {network.quantities[name]:g}" for name in self.fixed),
        }
        return Card(f"Model {self.name}", facts)


@functools.lru_cache(maxsize=64)
def _layer(model: Model, signature: Signature) -> HiddenLayer:
    inputs = {name: argument(position) for position, name in enumerate(signature.inputs)}
    return hide(model.network({**dict(signature.constants), **inputs}))

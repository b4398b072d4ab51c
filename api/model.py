"""The model that users hold."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.display import Card, Shown
from ..base.errors import SojournError
from ..base.options import (
    DEFAULT_CLOSURE,
    DEFAULT_TOLERANCE,
    LikelihoodOptions,
    OptimizerOptions,
    RunOptions,
    SamplerOptions,
    spread_options,
)
from ..base.progress import Reporter
from ..base.seeds import checked_seed
from ..compiler import graph
from ..simulation import solving
from ..simulation.build import Build, default_method
from ..simulation.outputs import output_choice
from ..simulation.parameters import Params, bind
from ..simulation.runs import Simulation, run_count
from ..simulation.solving import Batch
from ..simulation.specification import Specification
from ..simulation.trajectories import Trajectories

if TYPE_CHECKING:
    import pandas as pd

    from ..inference.calibration.calibrate import ErrorsAskedFor
    from ..inference.data import DataSource
    from ..inference.likelihood.function import Likelihood
    from ..inference.spaces.database import Location
    from ..simulation.waits import Waits
    from .fit import Fit
    from .optimum import Optimum


class Model(Specification, Shown):
    """One model. Make it with `load` or `parse`; it pickles as its text.

    Methods import what only they need, so that a simulation starts without the floors of inference.
    """

    def evaluate(self, name: str, params: Params = None) -> float | np.ndarray:
        """The value of a parameter, or of a named expression that reads neither species nor the time."""
        binding = bind(self.definition, params)
        quantities = self.layer(binding.values).network.quantities
        value = graph.initially([quantities[name]])[0] if name in quantities else graph.TIME
        if graph.level(value) > graph.STEADY:
            raise SojournError(f"'{name}' is not a parameter or a constant expression of {self.name}.")
        values = graph.evaluate([value], binding.inputs)[:, 0]
        return values if binding.is_batch else float(values[0])

    def compile(self, params: Params = None, *, method: str | None = None, closure: str = DEFAULT_CLOSURE) -> Build:
        """Build and cache the kernels of a method. The result has their hash, sizes, source and equations."""
        build = Build(self.with_params(params), method or default_method(self), closure)
        build.load()
        return build

    def waits(self, params: Params = None) -> "Waits":
        """The waiting time of each channel and each species, by name."""
        from ..simulation.waits import Waits

        return Waits(self.with_params(params).layer({}))

    def moments(
        self,
        times: ArrayLike,
        params: Params = None,
        *,
        closure: str = DEFAULT_CLOSURE,
        means_only: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
        workers: int | None = None,
    ) -> "pd.DataFrame":
        """Means, variances and covariances of the observables, as a summary table. `closure` may be "lna"."""
        binding = bind(self.definition, params)
        batch = Batch.checked(self.layer(binding.values), times, binding.inputs, tolerance, workers)
        return solving.moment_table(batch, closure, means_only=means_only, number_sets=binding.is_batch)

    def solve(
        self,
        times: ArrayLike,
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
        binding = bind(self.definition, params)
        if binding.is_batch:
            runs = run_count(runs, {"sets of parameters": len(binding.inputs)})
        elif runs is not None:
            runs = run_count(runs, {})
        batch = Batch.checked(self.layer(binding.values), times, binding.inputs, tolerance, workers)
        random = np.random.default_rng(checked_seed(seed)) if noise else None
        return solving.solve(batch, output_choice(outputs, hidden), runs=runs, random=random)

    def _simulation(self, times: ArrayLike, params: Params, options: RunOptions) -> Simulation:
        binding = bind(self.definition, params)
        return Simulation(self.layer(binding.values), times, binding, options)

    @spread_options
    def simulate(self, times: ArrayLike, params: Params = None, *, options: RunOptions) -> Trajectories:
        """Exact stochastic runs, by Gillespie's method. `result["X"]` has a row for each run."""
        return self._simulation(times, params, options).counts()

    @spread_options
    def simulate_paths(self, until: float, params: Params = None, *, options: RunOptions) -> "pd.DataFrame":
        """A row at the start of each run, at every change of an output, and at the end."""
        return self._simulation(until, params, options).paths()

    @spread_options
    def simulate_moments(self, times: ArrayLike, params: Params = None, *, options: RunOptions) -> "pd.DataFrame":
        """The sample moments of an ensemble, in memory that does not grow with the number of runs."""
        return self._simulation(times, params, options).moments()

    @spread_options
    def likelihood(
        self, data: "DataSource", params: Params = None, *, errors: "ErrorsAskedFor" = None, options: LikelihoodOptions
    ) -> "Likelihood":
        """The log-likelihood of the data, as a function of the estimated parameters."""
        from ..inference.calibration.calibrate import likelihood_of
        from ..inference.data import read_data
        from ..inference.observations.comparison import Comparison

        return likelihood_of(self.with_params(params), Comparison(read_data(data), options), errors)

    @spread_options
    def fit(
        self,
        data: "DataSource",
        params: Params = None,
        *,
        sampling: SamplerOptions,
        out: "Location | None" = None,
        progress: bool | None = None,
        errors: "ErrorsAskedFor" = None,
        options: LikelihoodOptions,
    ) -> "Fit[Model]":
        """The posterior and the evidence. `sampler` may be "dynesty" or "nuts"; `out` is a result store."""
        from ..inference.data import read_data
        from ..inference.observations.comparison import Comparison
        from ..inference.spaces.stages import Commission, fit_alone
        from ..inference.spaces.store import Store
        from .fit import Fit

        comparison = Comparison(read_data(data), options)
        commission = Commission([self.with_params(params)], comparison, errors, sampling, Reporter(progress))
        store = None if out is None else Store(out)
        fit = Fit.of(*fit_alone(commission, store))
        return dataclasses.replace(fit, unsaved=store.unsaved) if store else fit

    @spread_options
    def optimize(
        self,
        data: "DataSource",
        params: Params = None,
        *,
        searching: OptimizerOptions,
        progress: bool | None = None,
        errors: "ErrorsAskedFor" = None,
        options: LikelihoodOptions,
    ) -> "Optimum":
        """The highest likelihood within the priors' bounds. `profile` names parameters, or is "all"."""
        from ..inference.fitting.optimizing import find_best_fit
        from .optimum import Optimum

        with Reporter(progress).status(f"Optimizing {self.name}") as say:
            model = self.with_params(params)
            medians = model.joint_prior.from_normal(np.zeros((1, len(model.parameters))))[0]
            unread = {
                name: medians[own.start]
                for name, own in model.places.items()
                if name in model.definition.only_in_priors
            }
            likelihood = model.likelihood(data, unread, errors=errors, **vars(options))
            return Optimum(likelihood, find_best_fit(likelihood, searching, say))

    def _prior_text(self, name: str) -> str:
        column = self.definition.priors[name].column
        return f"{self.layer().network.priors[name]}" + (f" by {column}" if column else "")

    def card(self) -> Card:
        layer = self.layer()
        network = layer.network
        facts = {
            "species": ", ".join(self.species),
            "observables": ", ".join(self.observables),
            "channels": ", ".join(channel.name for channel in network.channels),
            "equations": ", ".join(f"{name}'" for name in self.definition.derivatives),
            "hidden states": f"{len(layer.owner):,}" if len(layer.owner) > len(self.species) else "",
            "estimated": ", ".join(f"{name} ~ {self._prior_text(name)}" for name in self.declared),
            "fixed": ", ".join(f"{name} = {graph.initially([network.quantities[name]])[0]:g}" for name in self.fixed),
        }
        return Card(f"Model {self.name}", facts)

"""What follows from the draws of one fit, or of several weighted by their probabilities."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, check_choice
from ..base.seeds import checked_seed
from ..compiler.language.syntax import without_group
from ..inference.fitting.posterior import Posterior
from ..inference.fitting.prediction import band_frame, bands
from ..inference.samplers.draws import resample
from ..simulation.parameters import Params
from ..simulation.specification import Specification

if TYPE_CHECKING:
    import pandas as pd

DRAWS = 4_000
DRAWS_OF_A_FUNCTION = 1_000
MAX_DRAWS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Average(Shown):
    """Equal-weight draws of a quantity, among the models that have it."""

    draws: np.ndarray  # (draws, ...)
    probability: float  # of those models

    @property
    def mean(self) -> float | np.ndarray:
        return self.draws.mean(axis=0)

    @property
    def sd(self) -> float | np.ndarray:
        return self.draws.std(axis=0)

    def to_frame(self) -> "pd.DataFrame":
        """The mean, the median and the 50, 75 and 95% bands, with a row for each element."""
        import pandas as pd

        return pd.DataFrame(bands(self.draws.reshape(len(self.draws), -1)))

    def card(self) -> Card:
        columns = bands(self.draws.reshape(len(self.draws), -1)[:, :20])
        rows = [[f"{value:.4g}" for value in row] for row in zip(*columns.values(), strict=True)]
        facts = {"shape": str(self.draws.shape[1:] or ""), "probability": f"{self.probability:.1%} that it is defined"}
        return Card(f"Average over {len(self.draws):,} draws", facts, [Table(list(columns), rows, left=0)])


class Averaging[AnyModel: Specification]:
    @property
    def best(self) -> Posterior[AnyModel]:
        """The most probable fit."""
        raise NotImplementedError

    def weighted_fits(self) -> tuple[Sequence[Posterior[AnyModel]], np.ndarray]:
        raise NotImplementedError

    def random(self, seed: int | None = None) -> np.random.Generator:
        """By default from the result's own seed, so that what is derived from it repeats."""
        return np.random.default_rng(self.best.seed if seed is None else checked_seed(seed))

    def shares(
        self, count: int, random: np.random.Generator, *, prior: bool = False
    ) -> Iterator[tuple[Posterior[AnyModel], np.ndarray]]:
        """Equal-weight draws, shared among the fits by their probabilities."""
        if not 1 <= count <= MAX_DRAWS:
            raise SojournError(f"The number of draws must lie between 1 and {MAX_DRAWS:,}, not {count}.")
        fits, probabilities = self.weighted_fits()
        for index, share in zip(*np.unique(resample(probabilities, count, random), return_counts=True), strict=True):
            yield fits[index], fits[index].vectors(int(share), random, prior=prior)

    def predict(
        self,
        times: ArrayLike,
        params: Params = None,
        *,
        prior: bool = False,
        draws: int = DRAWS,
        seed: int | None = None,
    ) -> "pd.DataFrame":
        """The 50, 75 and 95% bands of the curve and of a new measurement, for each condition of the data.

        `params` sets parameters for a new condition, or picks a group: {"mouse": "m3"}, or {"mouse": "new"}.
        With `prior`, parameters come from their priors.
        """
        random = self.random(seed)
        shares = self.shares(draws, random, prior=prior)
        parts = (fit.predictor.predictions(thetas, times, params, random) for fit, thetas in shares)
        return band_frame(parts, times, self.best.observations)

    def average(
        self,
        function: Callable[[AnyModel, dict[str, Any]], Any],
        *,
        draws: int = DRAWS_OF_A_FUNCTION,
        vectorized: bool = False,
        seed: int | None = None,
    ) -> Average:
        """The posterior of function(model, params), a number or an array. It may give None for a model without it.

        If `vectorized`, each parameter is an array, and the result has a first axis of that length.
        """
        found: list[Any] = []
        for fit, thetas in self.shares(draws, self.random(seed)):
            if vectorized:
                values = function(fit.model, dict(zip(fit.parameters, thetas.T, strict=True)))
                if values is not None:
                    found.extend(values if fit.parameters else [values for _ in thetas])
            else:
                found += [function(fit.model, dict(zip(fit.parameters, row, strict=True))) for row in thetas.tolist()]
        found = [value for value in found if value is not None]
        if not found:
            raise SojournError("None of the probable models has this quantity.")
        return Average(np.array(found, float), len(found) / draws)

    def rates(self, *, draws: int = 5 * DRAWS, seed: int | None = None) -> "pd.DataFrame":
        """Each parameter and report among the models that have it, and the probability of those models."""
        import pandas as pd

        pooled = defaultdict(list)
        for fit, thetas in self.shares(draws, self.random(seed)):
            for name, values in fit.columns(thetas).items():
                pooled[name].append(values)
        for name in list(pooled):
            plain = without_group(name)
            if plain != name:  # a model with one value for all the groups has it for this one
                pooled[name] += pooled.get(plain, [])
        joined = {name: np.concatenate(parts) for name, parts in pooled.items()}
        rows = {name: {"probability": len(v) / draws, "sd": v.std(), **bands(v)} for name, v in joined.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    def waiting_density(
        self,
        name: str,
        times: ArrayLike,
        *,
        groups: Mapping[str, str] | None = None,
        draws: int = 400,
        seed: int | None = None,
    ) -> "pd.DataFrame":
        """Bands of the density of a species' or a channel's waiting time, among the models that have it.

        Where it differs between groups, `groups` picks one, as in {"genotype": "KO"}. The default is the first.
        """
        from ..simulation.waits import Waits

        for column, label in (groups or {}).items():
            data = self.best.comparison.data
            check_choice(column, data.columns, "column of groups")
            check_choice(label, data.labels(column), column)

        def densities(model: Specification, params: dict[str, np.ndarray]) -> Any:
            waits = Waits(model.layer())
            if name not in waits:
                return None
            if not params:
                return waits[name].pdf(times)
            return [
                wait.pdf(times)
                for wait in waits.each(name, np.column_stack(list(model.of_groups(params, groups).values())))
            ]

        average = self.average(densities, draws=draws, vectorized=True, seed=seed)
        frame = average.to_frame().assign(probability=average.probability)
        frame.insert(0, "time", times)
        return frame

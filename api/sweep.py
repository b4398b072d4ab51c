"""Ranks many models by their evidence."""

import os
from collections.abc import Iterable
from typing import Any

from ..base.errors import SojournError
from ..base.options import LikelihoodOptions, SamplerOptions, spread_options
from ..base.progress import Reporter
from ..inference.calibration.calibrate import ErrorsAskedFor
from ..inference.data import DataSource, read_data
from ..inference.observations.comparison import Comparison
from ..inference.spaces.database import Location
from ..inference.spaces.model_priors import Balance, Weights
from ..inference.spaces.stages import Commission, rank_models
from ..inference.spaces.store import Store
from ..simulation.parameters import Params
from .from_store import selection_of
from .loading import load_space
from .model import Model
from .selection import Selection
from .space import ModelSpace

Models = Model | Location | Iterable[Model | ModelSpace | Location]


@spread_options
def select(
    models: Models,
    data: DataSource,
    params: Params = None,
    *,
    out: Location | None = None,
    scheduler: Any = None,
    balance: Balance = None,
    weights: Weights = None,
    sampling: SamplerOptions,
    progress: bool | None = None,
    errors: ErrorsAskedFor = None,
    options: LikelihoodOptions,
) -> Selection:
    """Rank models by their evidence: a space, or any iterable of models, spaces and paths.

    With `out`, each fit is stored as it ends, fits that still hold are reused, and the ranking covers the store's other
    models too. `scheduler` is a Dask scheduler's address, or a client. `weights` is a function of a model, a mapping by
    name, or a list.
    """
    if sampling.sampler == "nuts":
        raise SojournError("NUTS gives no evidence, so it cannot rank models. Leave the sampler out.")
    reporter = Reporter(progress)
    space = _space(models, params)
    comparison = Comparison(read_data(data), options)
    reporter.say(f"Ranking {space.headline()}.")

    store = Store(out)
    commission = Commission(space, comparison, errors, sampling, reporter)
    return selection_of(store, *rank_models(commission, store, balance, weights, scheduler))


def _space(models: Models, params: Params) -> ModelSpace:
    items = [models] if isinstance(models, Model | str | os.PathLike) else models
    space = ModelSpace(load_space(item) if isinstance(item, str | os.PathLike) else item for item in items)
    if not space:
        raise SojournError("There are no models to rank.")
    return space.with_params(params) if params else space

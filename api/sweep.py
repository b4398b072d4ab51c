"""Ranks many models by their evidence."""

import os
from collections.abc import Iterable
from typing import Any

from ..base.errors import SojournError
from ..base.options import LikelihoodOptions, SamplerOptions, spread_options
from ..base.progress import Reporter
from ..base.seeds import checked_seed
from ..inference.calibration.calibrate import ErrorsAskedFor
from ..inference.data import DataSource, read_data
from ..inference.observations.comparison import Comparison
from ..inference.spaces.joining import check_comparable, draw_up_roster, find_readers
from ..inference.spaces.model_priors import Balance, Weights
from ..inference.spaces.stages import fit_pending, settle_errors
from ..inference.spaces.store import Location, Store
from ..simulation.parameters import Params
from .from_store import stored_selection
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

    With `out`, each fit is stored as it ends, fits that are there already are reused, and the ranking covers the whole
    store. `scheduler` is a Dask scheduler's address, or a client. `weights` is a function of a model, a mapping by
    name, or a list.
    """
    if sampling.sampler == "nuts":
        raise SojournError("NUTS gives no evidence, so it cannot rank models. Use the sampler 'nested' or 'dynesty'.")
    reporter = Reporter(progress)
    space = _space(models, params)
    comparison = Comparison(read_data(data), options)
    reporter.say(f"Ranking {space.headline()}.")

    store = Store(out)
    readers = find_readers(space, comparison)
    check_comparable(store, comparison, errors, readers)
    roster = draw_up_roster(space, store, balance, weights)
    comparison = settle_errors(store, comparison, errors, readers, reporter)
    store.create_if_new(comparison, readers.form, checked_seed(sampling.seed))
    store.enrol(roster.entries, roster.model_prior)
    fit_pending(store, roster, sampling, scheduler, reporter)
    return stored_selection(store)


def _space(models: Models, params: Params) -> ModelSpace:
    items = [models] if isinstance(models, Model | str | os.PathLike) else models
    space = ModelSpace(load_space(item) if isinstance(item, str | os.PathLike) else item for item in items)
    if not space:
        raise SojournError("There are no models to rank.")
    return space.with_params(params) if params else space

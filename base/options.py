"""Users' options, each with its one default. Functions and commands take these records, spread out as keywords."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from .errors import SojournError, check_choice
from .seeds import checked_seed
from .workers import worker_count

type Fraction = float | Mapping[str, float] | None

CLOSURES = {"normal": "normal closure", "lna": "the linear-noise approximation"}
DEFAULT_CLOSURE = "normal"
DEFAULT_TOLERANCE = 1e-6
SAMPLERS = ("auto", "nested", "dynesty", "nuts")
FEWEST_DRAWS = 100
MOST_DRAWS = 1_000_000
MAX_STARTS = 100_000


@dataclass(frozen=True, kw_only=True)
class CountOptions:
    """How counts become statistics."""

    fraction: Fraction = None  # the share of the cells that was counted, for all observables or by name
    min_error: float | None = None  # in place of the floor of 1/N on standard errors
    means_only: bool = False


@dataclass(frozen=True, kw_only=True)
class LikelihoodOptions(CountOptions):
    closure: str = DEFAULT_CLOSURE
    tolerance: float | None = None  # the default one, or less where the data are precise enough to need it

    def __post_init__(self) -> None:
        check_choice(self.closure, CLOSURES, "closure")

    def to_dict(self) -> dict[str, Any]:
        """In the types of JSON."""
        values = vars(self) | {"means_only": bool(self.means_only)}
        if isinstance(self.fraction, Mapping):
            values["fraction"] = {name: float(share) for name, share in self.fraction.items()}
        return values


@dataclass(frozen=True, kw_only=True)
class WorkOptions:
    seed: int | None = None
    workers: int | None = None  # all cores by default

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        worker_count(1 if self.workers is None else self.workers)


@dataclass(frozen=True, kw_only=True)
class SamplerOptions(WorkOptions):
    sampler: str = "auto"
    draws: int | None = None  # effective ones; for NUTS, over all the chains

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice(self.sampler, SAMPLERS, "sampler")
        if self.draws is not None and not FEWEST_DRAWS <= self.draws <= MOST_DRAWS:
            raise SojournError(
                f"The number of draws must lie between {FEWEST_DRAWS} and {MOST_DRAWS:,}, not {self.draws}."
            )


@dataclass(frozen=True, kw_only=True)
class OptimizerOptions(WorkOptions):
    starts: int | None = None  # by the number of parameters
    profile: str | Sequence[str] | None = None  # the parameters to profile, or "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.starts is not None and not (isinstance(self.starts, Integral) and 1 <= self.starts <= MAX_STARTS):
            raise SojournError(
                f"The number of starts must be a whole number from 1 to {MAX_STARTS:,}, not {self.starts}."
            )


@dataclass(frozen=True, kw_only=True)
class RunOptions(WorkOptions):
    """Of Gillespie runs."""

    runs: int | None = None  # one, or as many as there are sets of parameters or initial counts
    initial: Mapping[str, Any] | None = None  # by species: a count, or one for each run
    outputs: str | Sequence[str] | None = None  # observables, species or named expressions
    hidden: bool = False  # also report the hidden states
    max_events: float = 2_000_000_000  # in one run


def changed_options(record: Any) -> dict[str, Any]:
    """Those that differ from their defaults."""
    defaults = {field.name: field.default for field in dataclasses.fields(record)}
    return {name: value for name, value in vars(record).items() if value != defaults[name]}


def spread_options[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """For each parameter that is a record of options, callers give the record's fields as keywords instead."""
    signature = inspect.signature(function)
    records: dict[str, Any] = {}
    shown = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and dataclasses.is_dataclass(parameter.annotation):
            records[parameter.name] = parameter.annotation
            for field in dataclasses.fields(parameter.annotation):
                shown.append(parameter.replace(name=field.name, default=field.default, annotation=field.type))
        else:
            shown.append(parameter)

    @functools.wraps(function)
    def with_records(*arguments: Any, **keywords: Any) -> Result:
        gathered = {}
        for name, record in records.items():
            given = [field.name for field in dataclasses.fields(record) if field.name in keywords]
            gathered[name] = record(**{option: keywords.pop(option) for option in given})
        return function(*arguments, **keywords, **gathered)

    vars(with_records)["__signature__"] = signature.replace(parameters=shown)
    return with_records

"""How the statistics of one comparison scatter about the model's moments."""

import functools
import hashlib
import io
import json
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ...runtime.scores import Whitening
from ..data import Statistics
from ..data.names import distinct_keys, folded


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The likelihood of one condition: the model's moments at `entries` of its record, less `values`, whitened."""

    entries: np.ndarray
    values: np.ndarray
    errors: np.ndarray  # the standard error of each, on its own
    whitening: Whitening


class ErrorModel:
    """Treats every statistic as independent, with the standard error that the data give."""

    name = "independent"

    @property
    def description(self) -> str:
        return "independent: each mean, variance and covariance counts as a separate measurement"

    def __repr__(self) -> str:
        return f"Errors, {self.description}"

    def gaussian(self, record: Statistics) -> Gaussian:
        return Gaussian(np.arange(len(record.value)), record.value, record.error, Whitening.independent(record.error))

    def to_bytes(self) -> bytes:
        return b""

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]


def condition_key(record: Statistics) -> str:
    keys = distinct_keys(record.settings)
    groups = sorted((folded(column), label) for column, label in record.groups.items())
    return json.dumps([*sorted((keys[name], value) for name, value in record.settings.items()), *groups])


def canonical_order(record: Statistics) -> np.ndarray:
    """The entries in order of time, and then in an order that no model's spelling or order of names changes."""
    assert record.clones is not None
    keys = distinct_keys(record.clones.observables)
    kinds = sorted(set(record.variables), key=lambda names: (len(names), sorted(map(keys.__getitem__, names))))
    rank = {names: position for position, names in enumerate(kinds)}
    return np.lexsort([np.array([rank[names] for names in record.variables]), record.time])


@dataclass(frozen=True, eq=False, repr=False)
class CalibratedErrors(ErrorModel):
    """The covariance of the statistics of counts, as clones simulated from a pilot fit show it."""

    pilot: str
    conditions: dict[str, Gaussian]  # by `condition_key`; their entries count in the canonical order
    misfits: np.ndarray  # χ² of repeats of the experiment, simulated from the pilot
    is_thinned: bool
    pilot_digest: str = ""  # stores of formats 1 and 2 have none

    name = "calibrated"

    @property
    def description(self) -> str:
        thinned = "; times too close to add information are left out" if self.is_thinned else ""
        return f"calibrated on clones simulated from {self.pilot}{thinned}"

    def gaussian(self, record: Statistics) -> Gaussian:
        if record.clones is None:
            return super().gaussian(record)
        held = self.conditions.get(condition_key(record))
        order = canonical_order(record)
        if held and held.entries[-1] == len(order) - 1 and np.allclose(record.value[order[held.entries]], held.values):
            return Gaussian(order[held.entries], held.values, held.errors, held.whitening)
        raise SojournError("These errors were calibrated on other data, or under other options.")

    def to_bytes(self) -> bytes:
        labels = json.dumps([self.pilot, self.is_thinned, list(self.conditions), self.pilot_digest])
        buffer = io.BytesIO()
        for array in (np.frombuffer(labels.encode(), np.uint8), self.misfits):
            np.save(buffer, array, allow_pickle=False)
        for held in self.conditions.values():
            for array in (held.entries, held.values, held.errors, held.whitening.row_starts, held.whitening.weights):
                np.save(buffer, array, allow_pickle=False)
        return buffer.getvalue()


def error_model_from_bytes(content: bytes) -> ErrorModel:
    if not content:
        return ErrorModel()
    buffer = io.BytesIO(content)

    def array() -> np.ndarray:
        return np.load(buffer, allow_pickle=False)

    pilot, is_thinned, keys, *digest = json.loads(array().tobytes())
    misfits = array()
    conditions = {key: Gaussian(array(), array(), array(), Whitening(array(), array())) for key in keys}
    return CalibratedErrors(pilot, conditions, misfits, is_thinned, *digest)

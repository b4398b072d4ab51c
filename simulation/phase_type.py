"""A phase-type waiting time with numbers in it."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ..base.display import Card, Shown
from ..base.errors import SojournError, suggestion
from ..base.seeds import checked_seed
from ..runtime.memory import require_memory

SERIES_TERMS = 20  # of exp(x) for x below 1


@dataclass(frozen=True, eq=False, repr=False)
class WaitingTime(Shown):
    """The time until a Markov chain leaves its phases, by one of its fates."""

    name: str
    start: np.ndarray  # (phases,) probabilities
    moves: sparse.csr_array  # (phases, phases) rates, with an empty diagonal
    exits: dict[str, np.ndarray]  # by fate, (phases,) rates

    @classmethod
    def from_transitions(
        cls, name: str, rows: Sequence[int], columns: Sequence[int | str], values: np.ndarray
    ) -> "WaitingTime":
        """Row -1 is the start, and a column that is a name is a fate."""
        size = 1 + max(phase for phase in (*rows, *columns) if isinstance(phase, int))
        fates = {fate: size + i for i, fate in enumerate(dict.fromkeys(c for c in columns if isinstance(c, str)))}
        places = np.add(rows, 1), [fates[column] if isinstance(column, str) else column for column in columns]
        table = sparse.csr_array((values.clip(0), places), shape=(size + 1, size + len(fates)))
        table.eliminate_zeros()
        exits = dict(zip(fates, table[1:, size:].toarray().T, strict=True))
        return cls(name, table[:1, :size].toarray()[0], table[1:, :size], exits)

    @functools.cached_property
    def _exit(self) -> np.ndarray:
        return sum(self.exits.values(), np.zeros(len(self.start)))

    @functools.cached_property
    def _leaving(self) -> np.ndarray:
        return self.moves.sum(axis=1) + self._exit

    @functools.cached_property
    def _can_end(self) -> np.ndarray:
        if not self._exit.any():
            return self._exit > 0
        steps = csgraph.dijkstra(self.moves.T, indices=np.flatnonzero(self._exit), unweighted=True, min_only=True)
        return np.isfinite(steps)

    @functools.cached_property
    def _accumulate(self) -> Callable[[np.ndarray], np.ndarray]:
        """The expected total, before the end, of a reward that each phase earns in unit time."""
        kept = sparse.diags_array(self._can_end.astype(float))
        matrix = sparse.diags_array(np.where(self._can_end, self._leaving, 1)) - kept @ self.moves
        with contextlib.suppress(RuntimeError):  # singular
            solve = linalg.splu(matrix.tocsc()).solve
            if solve(np.ones(len(self.start))).max() < 1e100:
                return solve
        raise SojournError(f"The rates of '{self.name}' are too small, or too far apart, to give its waiting time.")

    @functools.cached_property
    def fates(self) -> dict[str, float]:
        """The probability of each way to end."""
        return {fate: float(self.start @ self._accumulate(rates)) for fate, rates in self.exits.items()}

    def _moment(self, order: int) -> float:
        if sum(self.fates.values()) < 1 - 1e-9:
            return math.inf
        total = np.ones(len(self.start))
        for power in range(order):
            total = (power + 1) * self._accumulate(total)
        return float(self.start @ total)

    @property
    def mean(self) -> float:
        return self._moment(1)

    @property
    def variance(self) -> float:
        return self._moment(2) - self.mean**2 if self.mean < math.inf else math.inf

    @property
    def cv(self) -> float:
        return math.sqrt(self.variance) / self.mean

    def given(self, fate: str) -> "WaitingTime":
        """The wait among the individuals that meet this fate."""
        if not self.fates.get(fate):
            raise SojournError(f"'{self.name}' never ends by '{fate}'. {suggestion(fate, self.fates.keys() - {fate})}")
        chance = self._accumulate(self.exits[fate]).clip(0)
        inverse = np.divide(1, chance, out=np.zeros(len(chance)), where=chance > 1e-300)
        moves = (sparse.diags_array(inverse) @ self.moves @ sparse.diags_array(chance)).tocsr()
        moves.eliminate_zeros()
        start = self.start * chance / self.fates[fate]
        return WaitingTime(f"{self.name}: {fate}", start, moves, {fate: self.exits[fate] * inverse})

    def _occupancy(self, times: ArrayLike, weights: np.ndarray) -> float | np.ndarray:
        """start · exp(S t) · weights, with an absorbing phase last. No term is negative, so none cancels."""
        times = np.asarray(times, float)
        size = len(self.start) + 1
        require_memory(32 * size * (size + times.size), f"The waiting time of '{self.name}' at {times.size:,} times")
        rate = self._leaving.max() or 1.0
        jump = np.diag(np.append(1 - self._leaving / rate, 1))
        jump[:-1] += np.column_stack([self.moves.toarray(), self._exit]) / rate
        part, whole = np.modf(np.nan_to_num(times.ravel() * rate).clip(0, 2.0**62))
        powers = [np.append(self.start, 0)]
        step = np.eye(size)
        for term in range(1, SERIES_TERMS):
            powers.append(powers[-1] @ jump / term)
            step = np.eye(size) + jump @ step / (SERIES_TERMS - term)
        rows = np.exp(-part)[:, None] * np.vander(part, SERIES_TERMS, increasing=True) @ np.array(powers)
        whole = whole.astype(np.int64)
        while whole.any():  # the whole units of time, by their binary digits
            step /= step.sum(axis=1, keepdims=True)
            rows[whole % 2 == 1] @= step
            step = step @ step
            whole = whole // 2
        return np.select([times >= 0, times < 0], [(rows @ weights).reshape(times.shape), 0.0], np.nan)[()]

    def pdf(self, times: ArrayLike) -> float | np.ndarray:
        """The density."""
        return self._occupancy(times, np.append(self._exit, 0))

    def cdf(self, times: ArrayLike) -> float | np.ndarray:
        """The probability that the wait has ended."""
        return self._occupancy(times, np.append(np.zeros(len(self.start)), 1))

    def draw(self, count: int, *, seed: int | None = None) -> np.ndarray:
        """Random waits. One that never ends is infinite."""
        random = np.random.default_rng(checked_seed(seed))
        size = len(self.start)
        ways = sparse.hstack([self.moves, self._exit[:, None]]).tocsr()
        # Phase i owns the stretch from i to i + 1, cut in proportion to its ways out.
        source = np.repeat(np.arange(size), np.diff(ways.indptr))
        shares = np.cumsum(ways.data / self._leaving[source])
        edges = source + shares - np.append(0, shares)[ways.indptr[source]]
        phase = random.choice(size, count, p=self.start / self.start.sum())
        waits = np.zeros(count)
        waiting = np.arange(count)
        while waiting.size:
            waits[waiting[~self._can_end[phase]]] = np.inf
            waiting = waiting[self._can_end[phase]]
            phase = phase[self._can_end[phase]]
            waits[waiting] += random.standard_exponential(len(phase)) / self._leaving[phase]
            way = np.searchsorted(edges, phase + random.random(len(phase)))
            phase = ways.indices[way.clip(ways.indptr[phase], ways.indptr[phase + 1] - 1)]
            waiting = waiting[phase < size]
            phase = phase[phase < size]
        return waits

    def card(self) -> Card:
        facts = {
            "mean": f"{self.mean:.6g}",
            "variance": f"{self.variance:.6g}",
            "CV": f"{self.cv:.4g}",
            "fates": ", ".join(f"{fate} {chance:.1%}" for fate, chance in self.fates.items()),
        }
        return Card(f"Waiting time of {self.name}", facts)

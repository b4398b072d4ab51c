"""A small network, as much of it as its Gillespie kernel depends on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unrolled:
    """Names are ("x", counter), ("c", coefficient) or ("v", step)."""

    counters: int
    coefficients: int
    steps: tuple[tuple[str, tuple[tuple[str, int], ...]], ...]  # (op, arguments)
    rates: tuple[tuple[str, int], ...]
    factors: tuple[tuple[tuple[int, int], ...], ...]
    needs: tuple[tuple[tuple[int, int], ...], ...]
    changes: tuple[tuple[tuple[int, int], ...], ...]
    alarm: tuple[str, int] | None  # a run halts where it is positive

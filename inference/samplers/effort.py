"""How much work a fit gets."""

import enum
import math
from dataclasses import dataclass


class Effort(enum.StrEnum):
    QUICK = "quick"  # like CHECKED, but with no nested run if the posterior is plain and its modes are easily found
    CHECKED = "checked"
    THOROUGH = "thorough"


@dataclass(frozen=True)
class Budget:
    starts: int  # of the search for modes, for each dimension
    chains: int  # of the first nested run
    effective_size: int  # of the draws
    always_nests: bool
    most_nested_beside_annealing: float = 500_000  # evaluations; a dearer run is left out
    most_nested_beside_a_good_proposal: float = math.inf


BUDGETS = {
    Effort.QUICK: Budget(starts=3, chains=32, effective_size=500, always_nests=False),
    Effort.CHECKED: Budget(starts=3, chains=32, effective_size=500, always_nests=True),
    Effort.THOROUGH: Budget(starts=16, chains=64, effective_size=8_000, always_nests=True),
}

# Each solve of so many equations takes about a millisecond, and the thorough budget would take many minutes.
MANY_EQUATIONS = 1_000
THOROUGH_WITH_MANY_EQUATIONS = Budget(
    3, chains=32, effective_size=1_000, always_nests=True, most_nested_beside_a_good_proposal=40_000
)

"""Data files, and what a likelihood takes from them.

A source becomes a `CellTable` (sources), then a cleaned `Sheet` (cleaning), which `Data` holds. A model's names turn
sheets into a record for each condition (conditions).
"""

from .dataset import Data
from .events import EventTimes, event_times
from .gamma import GammaFit
from .moments import statistics
from .origins import groupings
from .reading import DataSource, read_data, read_table
from .records import Clones, Condition, Measurements, Statistics
from .summary import summarize

__all__ = [
    "Clones",
    "Condition",
    "Data",
    "DataSource",
    "EventTimes",
    "GammaFit",
    "Measurements",
    "Statistics",
    "event_times",
    "groupings",
    "read_data",
    "read_table",
    "statistics",
    "summarize",
]

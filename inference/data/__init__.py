"""Data files, and what a likelihood takes from them.

A source becomes a `Table` of cells (sources), then a cleaned `Sheet` (cleaning), which `Data` holds. A model's names
turn sheets into the records of its likelihood (conditions).
"""

from .dataset import Data
from .events import EventTimes, event_times
from .gamma import GammaFit
from .layout import summary_frame
from .moments import statistics
from .reading import read_data, read_table
from .records import Clones, Condition, Measurements, Statistics
from .summary import summarize

__all__ = [
    "Clones",
    "Condition",
    "Data",
    "EventTimes",
    "GammaFit",
    "Measurements",
    "Statistics",
    "event_times",
    "read_data",
    "read_table",
    "statistics",
    "summarize",
    "summary_frame",
]

"""The groups of the data that a model's parameters are by."""

from dataclasses import dataclass

NEW = "new"  # stands for a group that the data do not have


@dataclass(frozen=True)
class Grouping:
    column: str
    labels: tuple[str, ...]
    # What the priors by this column read, in each group: the label in another column, or a fixed parameter's value.
    within: tuple[tuple[str, tuple[str, ...]], ...] = ()
    settings: tuple[tuple[str, tuple[float, ...]], ...] = ()

"""The protocol by which a model is fitted to data that come in partitions.

A model takes part by defining ``__idmfast_counting__(like, target)``, which returns a `Counting` or
`Surveys`. `like` is an empty DataFrame with the data's columns, and `target` names the one to
predict.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from idmfast._base.types import Array, Label

Summary = TypeVar("Summary")


class Counting(Protocol[Summary]):
    """Partitions are summarised apart, and merged in pairs."""

    @property
    def columns(self) -> list[Label]:
        """Those that it reads."""

    @property
    def label_columns(self) -> list[Label]:
        """Those of them in which even numbers are labels, so that every digit matters."""

    def summarise(self, partition: Any) -> Summary: ...

    def merge(self, one: Summary, other: Summary) -> Summary: ...

    def build(self, summary: Summary) -> Any:
        """The fitted model. Nothing has changed before this step."""


class DistinctRows(NamedTuple):
    rows: Any  # a DataFrame
    weights: Array  # how often each occurs


class Surveys(NamedTuple):
    """For a model that needs only the distinct rows of some lists of columns."""

    lists: list[list[Label]]
    build: Callable[[Sequence[DistinctRows]], Any]

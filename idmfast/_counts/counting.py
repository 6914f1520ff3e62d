"""The protocol by which a model is fitted to data that come in partitions.

A model takes part by defining ``__idmfast_counting__(like, target)``, which returns a Counting.
`like` is an empty DataFrame with the data's columns, and `target` names the one to predict, if any.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from idmfast._base.types import Array, Label

Schema = TypeVar("Schema")


class Survey(NamedTuple):
    """A request for the distinct rows of some columns."""

    columns: list[Label]
    may_thin: bool = False  # whether neighbouring numbers in the first column may be merged


class DistinctRows(NamedTuple):
    rows: Any  # a DataFrame
    weights: Array  # how often each occurs


class Counting(Protocol[Schema]):
    """One pass answers the surveys, which fix the schema. If need be, a second one counts."""

    @property
    def surveys(self) -> Sequence[Survey]: ...

    @property
    def needs_counts(self) -> bool:
        """False if the schema already holds them."""

    def schema(self, answers: Sequence[DistinctRows]) -> Schema:
        """The labels and levels that all partitions are counted over."""

    def count(self, schema: Schema, partition: Any) -> Array:
        """The counts of one partition, which add up. Only a Counting that needs them has this."""

    def build(self, schema: Schema, totals: Array | None) -> Any:
        """The fitted model. Nothing has changed before this step."""

"""The whole state of an IDM: its counts and its prior strength."""

from functools import cached_property
from typing import Any, NamedTuple

from idmfast._base.types import Ends
from idmfast._counts.counts import Counts
from idmfast._counts.reading import Data, read_counts
from idmfast._counts.strength import Strength
from idmfast._kernels.counts import counting


class Posteriors(NamedTuple):
    counts: Counts
    strength: Strength

    @staticmethod
    def read(data: Data, s: Any) -> "Posteriors":
        return Posteriors(*Strength.read(s, data))

    def quick_probability(self, event: Any) -> Ends | None:
        """The bounds, if they can be had without reading the event. Only a ShortRow has them."""
        return None


class ShortRow(counting.ShortRow):
    """The same for one short row of clean counts.

    Reading those the general way costs twenty times a query about one category. So the kernel
    keeps a copy and answers that query, and the rest is built when something else is asked.
    """

    @cached_property
    def counts(self) -> Counts:
        return read_counts(self.to_array()).counts

    @cached_property
    def strength(self) -> Strength:
        return Strength.plain(self.s)

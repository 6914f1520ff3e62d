"""The exact parameter set of an iLUCK model, and the search for extremes over it."""

from typing import NamedTuple

from idmfast._base.shapes import common_shape, shape_of
from idmfast._base.types import Ends, Numbers, Shape
from idmfast._kernels.iluck import conjugate
from idmfast._kernels.iluck.conjugate import FamilyKernel


class ParameterSet(NamedTuple):
    """The prior box and all data since. The fields broadcast; categories are on a last axis."""

    y_lower: Numbers
    y_upper: Numbers
    n_lower: Numbers
    n_upper: Numbers
    tau: Numbers = 0.0
    size: Numbers = 0.0

    @property
    def shape(self) -> Shape:
        if len(distinct := {x.shape for x in self if type(x) is not float} - {()}) < 2:
            return distinct.pop() if distinct else ()
        return common_shape(**{name: shape_of(x) for name, x in self._asdict().items()})

    @property
    def strengths(self) -> Ends:
        """The range of n after the data."""
        return self.n_lower + self.size, self.n_upper + self.size

    def updated(self, n: Numbers, y: Numbers) -> Ends:
        """The n and y that the data give one prior."""
        return n + self.size, (n * y + self.tau) / (n + self.size)

    def extremes(self, kernel: FamilyKernel, query: conjugate.Query, *arguments: Numbers) -> Ends:
        return conjugate.search(kernel, query, tuple(self), arguments)

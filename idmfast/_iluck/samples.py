"""Reads the prior and the samples of a family whose mean parameter is one number."""

from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from idmfast._base import frames
from idmfast._base.shapes import common_shape, shape_of
from idmfast._base.types import Array, Numbers
from idmfast._base.validation import (
    COUNT,
    FINITE,
    PROBABILITY,
    STRENGTH,
    Allowed,
    check_whole,
    checked,
    checked_array,
)
from idmfast._iluck.parameter_set import ParameterSet
from idmfast._iluck.ranges import adopt_labels, ends_of, read_range
from idmfast._kernels.counts import counting
from idmfast._labels.axes import LastAxes
from idmfast._labels.pairing import align_rows
from idmfast._labels.queries import refuse_list


class SamplingModel(Protocol):
    """What `families.Family` defines."""

    means: ClassVar[tuple[float, float]]

    def distribution(self, n: float, y: float) -> Any: ...
    def predictive(self, size: float, n: float, y: float) -> Any: ...
    def statistic(self, data: Array) -> Array: ...
    def check(self, tau: Numbers, size: Numbers) -> None: ...


class Sample(NamedTuple):
    tau: Numbers
    size: Numbers
    axes: LastAxes  # the model's, after any that the sample's labels add


def allowed_means(family: SamplingModel) -> Allowed:
    for known in (PROBABILITY, COUNT, FINITE):
        if (known.low, known.high) == family.means:
            return known
    low, high = max(family.means[0], FINITE.low), min(family.means[1], FINITE.high)
    return Allowed(low, high, f"between {low:g} and {high:g}")


class Reader:
    """Each method takes `axes`, the labels of every axis of the model's parameter set."""

    category_axes = 0  # at the end of the parameter set, and not part of the batch

    def __init__(self, family: SamplingModel) -> None:
        self.family = family

    def per_model(self, value: Numbers) -> Numbers:
        """One number for each model, made to broadcast against the parameter set."""
        return value

    def prior(self, y: Any, n: Any) -> tuple[ParameterSet, LastAxes]:
        """Also the labels that the caller gave."""
        means, labels = read_range(y, "y", allowed_means(self.family), ())
        strengths, labels = read_range(n, "n", STRENGTH, labels)
        for end in ends_of(y, "y"):  # the labels may have come only after it
            refuse_list(end, labels, "y")
        return ParameterSet(*means, *strengths), labels

    def statistic(self, tau: Any, size: Any, axes: LastAxes) -> Sample:
        tau, axes = adopt_labels(tau, axes, "tau")
        size, axes = adopt_labels(size, axes, "size")
        return Sample(*self._checked(tau, size), axes)

    def observations(self, data: Any, axes: LastAxes) -> Sample:
        observations = np.atleast_1d(checked_array(data, "data", FINITE))
        tau = counting.totals(np.asarray(self.family.statistic(observations), float))
        return self.statistic(tau, observations.shape[-1], axes)

    def sized_observations(self, data: Any, observed: Any, exposure: Any, axes: LastAxes) -> Sample:
        """Each adds to the size its exposure or, without those, whether it was observed."""
        name = "observed" if exposure is None else "exposure"
        data, sizes = align_rows(**{"data": data, name: observed if exposure is None else exposure})
        sizes = checked_array(sizes, name, PROBABILITY if exposure is None else COUNT)
        if exposure is None:
            check_whole(sizes, name)
        observations = np.atleast_1d(checked_array(data, "data", FINITE))
        if sizes.ndim and sizes.shape[-1] != observations.shape[-1]:
            raise ValueError(
                f"{name} has shape {sizes.shape}, for data of shape {observations.shape}"
            )
        common_shape(**{"data": observations.shape, name: sizes.shape})
        parts, sizes = np.broadcast_arrays(
            np.asarray(self.family.statistic(observations), float), sizes
        )
        self.family.check(parts, sizes)
        return self.statistic(counting.totals(parts), counting.totals(sizes), axes)

    def steps(self, tau: Any, size: Any, axes: LastAxes) -> tuple[Array, Array]:
        """tau and size, with the steps on the last axis of both."""
        tau, size = align_rows(tau=tau, size=size)
        if frames.is_frame(tau):
            raise TypeError("tau is a DataFrame; pass an array with the steps on its last axis")
        return self._checked_steps(tau, size, categories=())

    @property
    def _allowed_tau(self) -> Allowed:
        return COUNT if self.family.means[0] >= 0 else FINITE

    def _checked(self, tau: Any, size: Any) -> tuple[Numbers, Numbers]:
        tau = checked(tau, "tau", self._allowed_tau)
        size = self.per_model(checked(size, "size", COUNT))
        common_shape(tau=shape_of(tau), size=shape_of(size))
        self.family.check(tau, size)
        return tau, size

    def _checked_steps(
        self, tau: Any, size: Any, categories: tuple[int, ...]
    ) -> tuple[Array, Array]:
        """Broadcast to a shape that ends in the steps, and then in `categories`."""
        taus = checked_array(tau, "tau", self._allowed_tau)
        sizes = self.per_model(checked_array(size, "size", COUNT))
        shape = common_shape(tau=taus.shape, size=sizes.shape)
        batch_and_steps = len(shape) - len(categories)
        if batch_and_steps < 1 or shape[batch_and_steps:] != categories:
            raise ValueError(
                f"tau needs an axis of steps, then any categories; got shape {taus.shape}"
            )
        self.family.check(taus, sizes)
        return np.broadcast_to(taus, shape), np.broadcast_to(sizes, shape)

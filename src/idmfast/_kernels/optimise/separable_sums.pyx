"""Bounds on a sum of one concave term for each category."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, fmax, fmod, hypot, isfinite, isnan, nextafter, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from idmfast._kernels.runtime.batch cimport (
    Batch, Item, Mark, Row, Scratch, Task, batch_shape, contents, give_back, last_axis, mark,
    only_output, run_parallel, take, take_items,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_sum, rounded, widen,
)
from idmfast._kernels.special.knapsack cimport Margin, Offer, buy_cheapest

cnp.import_array()

include "sandwich.pxi"
include "sampling.pxi"
include "vertex_sums.pxi"
include "pricing.pxi"

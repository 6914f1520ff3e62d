"""Optimising over a credal set by its extreme points."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, log, nextafter, sqrt
from libc.string cimport memcpy

from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, BoundsOut, BracketsOut, Item, ItemKernel, Mark, Row, Scratch, give_back, give_up,
    last_axis, mark, only_output, ordered, put_bounds, stopping, take, take_indices, take_items,
)
from idmfast._kernels.runtime.heap cimport Heap, Ranked, pop, push
from idmfast._kernels.runtime.vector cimport CHUNK, LANES, loops
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_sum, minus, plus, rounded, widen,
)
from idmfast._kernels.special.knapsack cimport Margin, Offer, allot, buy_cheapest, only_if
from idmfast._kernels.special.search cimport Minimum, Relaxation, branch_and_bound

cnp.import_array()

include "boxes.pxi"
include "box_vertices.pxi"
include "box_flips.pxi"
include "box_entropy.pxi"
include "hull_entropy.pxi"
include "hartley.pxi"

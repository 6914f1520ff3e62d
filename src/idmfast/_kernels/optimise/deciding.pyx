"""Choosing among actions, and among mixtures of them."""

import numpy as np

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memset

from idmfast._kernels.runtime.batch cimport (
    Batch, Item, ItemKernel, Mark, Row, Scratch, column_at, contents, give_back, last_axis, mark,
    only_output, row_length, stopping, take, take_indices, take_items,
)
from idmfast._kernels.runtime.vector cimport loops
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen
from idmfast._kernels.special.knapsack cimport Margin, Offer, allot, buy_cheapest

cnp.import_array()

include "actions.pxi"
include "game.pxi"
include "mixtures.pxi"
include "categories.pxi"
include "hull_actions.pxi"

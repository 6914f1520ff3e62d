"""Sums over the nodes of a tree of categories, and over the parts that cuts leave."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log
from libc.string cimport memcpy, memset

from idmfast._kernels.counts.counting cimport next_bounds
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, BoundsOut, Item, Row, column_at, contents, last_axis, only_output, take,
)
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, exact_sum, rounded

from idmfast._kernels.runtime import arrays

cnp.import_array()

include "structure.pxi"
include "node_sums.pxi"
include "cuts.pxi"
include "sampling.pxi"
include "paths.pxi"

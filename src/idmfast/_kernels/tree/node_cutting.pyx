"""Sums over the nodes of a tree of categories, and over the parts that cuts leave."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log
from libc.string cimport memcpy, memset

from idmfast._kernels.counts.counting cimport next_bounds
from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport Batch, Bounds, Item, Row, column_at, contents, last_axis
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, exact_sum, rounded

from idmfast._kernels.runtime import arrays

cnp.import_array()

include "node_sums.pxi"
include "range_sums.pxi"

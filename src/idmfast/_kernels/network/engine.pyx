"""Bounds on the queries of a credal network. docs/methods/networks.md derives them."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, frexp, ldexp, pow
from libc.string cimport memcpy, memset

from idmfast._kernels.runtime.batch cimport contents, stopping

cnp.import_array()

include "pool.pxi"
include "credal_rows.pxi"
include "potentials.pxi"
include "ordering.pxi"
include "plans.pxi"
include "workspace.pxi"
include "inner.pxi"
include "relaxed.pxi"
include "ranges.pxi"
include "second_order.pxi"
include "branching.pxi"
include "solving.pxi"

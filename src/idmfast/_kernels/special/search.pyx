"""Searches and integrals that know nothing of the function they are given."""

from libc.math cimport M_PI, ceil, cos, fabs

from idmfast._kernels.runtime.batch cimport (
    Mark, Scratch, give_back, give_up, mark, stopping, take, take_items,
)
from idmfast._kernels.runtime.heap cimport Heap, Ranked, pop, push

include "roots_and_peaks.pxi"
include "quadrature.pxi"
include "chebyshev.pxi"
include "branching.pxi"

"""Searches and integrals that know nothing of the function they are given."""

from libc.math cimport M_PI, ceil, cos, fabs

from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport give_up, stopping

include "roots_and_peaks.pxi"
include "quadrature.pxi"
include "chebyshev.pxi"
include "branching.pxi"

"""The association rate of one cell of a two-way table.

Each file builds on the one before: from the tails under one prior to their bounds over all.
"""

import numpy as np

from libc.math cimport (
    INFINITY, M_PI, NAN, atan, cos, exp, expm1, fabs, hypot, log, log1p, sin, sqrt,
)

from idmfast._kernels.runtime.batch cimport Batch, Bounds, Item, only_output, ordered, put_bounds
from idmfast._kernels.special.complex_numbers cimport Complex, product
from idmfast._kernels.special.distributions cimport (
    ABOVE, BELOW, Beta, Hints, Line, Node, Share, Tail, above_line, are_smooth, beta_of, beta_order,
    beta_quantile, beta_tails, centre_of, deviance, fitting_step, flipped, integrate_beta,
    last_point, log_kernel_at, log_peak, other_tail, positive_gap, share, share_of, spread_of,
    tail_of,
)
from idmfast._kernels.special.double_double cimport DoubleDouble, exact_sum, plus, widen
from idmfast._kernels.special.search cimport PeakSearch, find_peak

include "cross_term.pxi"
include "rate_series.pxi"
include "rate.pxi"
include "rate_bounds.pxi"
include "rules.pxi"

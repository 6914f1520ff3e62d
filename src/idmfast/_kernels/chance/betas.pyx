"""The chance of one event, which lies between two Betas."""

import numpy as np

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, exp, fabs, isnan, log, log1p, nextafter, sqrt
from libc.string cimport memcpy

from idmfast._kernels.comparison.variables cimport MemberList, Members, beta_variable
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, Item, Operand, Run, by_distinct_items, by_distinct_runs, number_in, ordered,
    put_bounds, put_in,
)
from idmfast._kernels.runtime.vector cimport BETA_BLOCK, BetaTargets, ChanceRows, loops
from idmfast._kernels.special.distributions cimport (
    ABOVE, Beta, Share, Tail, beta_of, beta_quantile, beta_tails, excess_at, flipped, log_kernel_at,
    normal_deviate, share, share_of, shifted, tail_of, tails_at,
)
from idmfast._kernels.special.double_double cimport exact_sum, minus, widen
from idmfast._kernels.special.search cimport find_root

include "bounds.pxi"
include "tails.pxi"
include "quantiles.pxi"
include "shortest_newton.pxi"
include "shortest.pxi"
include "ratio.pxi"

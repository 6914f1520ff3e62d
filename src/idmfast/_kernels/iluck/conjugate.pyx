"""Generalised iLUCK models: conjugate families, and extremes over their sets of priors."""

import numpy as np

cimport cython
from libc.math cimport (
    INFINITY, M_SQRT1_2, NAN, asinh, copysign, erfc, exp, fabs, floor, fmax, isinf, isnan, log,
    rint, sinh, sqrt,
)
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from idmfast._kernels.chance.betas cimport Span, span_around_mode, span_of
from idmfast._kernels.prediction.predictive cimport count_tails
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, BoundsOut, Item, Operand, Row, Run, give_up, last_axis, number_in, only_output,
    ordered, put_bounds, put_in, stop, stopping, stopping_at,
)
from idmfast._kernels.special.distributions cimport (
    Beta, Share, beta_of, beta_quantile, beta_tails, flipped, normal_deviate, share, share_of,
    tails_at,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_product, exact_sum, minus, over, plus, rounded, times, widen,
)
from idmfast._kernels.special.search cimport PeakSearch, find_peak, find_root
from idmfast._kernels.special.ties cimport has_fallen_to, has_risen_to

include "family.pxi"
include "built_in.pxi"
include "normal.pxi"
include "custom.pxi"
include "extremes.pxi"
include "variance.pxi"
include "next_quantiles.pxi"
include "updating.pxi"
include "happiness.pxi"

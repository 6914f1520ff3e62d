"""Gamma and Beta functions, the order of two Betas, and sums of Gamma variables."""

from libc.math cimport (
    INFINITY, M_LN2, M_PI, M_SQRT1_2, NAN, asinh, atan2, copysign, cos, erfc, exp, expm1, fabs,
    frexp, hypot, isfinite, isnan, ldexp, log, log1p, sin, sqrt,
)

from idmfast._kernels.runtime.batch cimport Scratch, give_up, stopping, take
from idmfast._kernels.runtime.vector cimport BetaLanes, loops
from idmfast._kernels.special.complex_numbers cimport (
    Complex, exp_minus_one, log_one_plus, product, quotient,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_product, exact_sum, minus, over, plus, rounded, times, widen,
)
from idmfast._kernels.special.newton cimport (
    Newton, can_step, halley_step, has_closed, newton_from, take_step,
)
from idmfast._kernels.special.search cimport add_cut, find_root, integrate

include "gamma.pxi"
include "normal.pxi"
include "beta.pxi"
include "beta_quantile.pxi"
include "beta_integral.pxi"
include "beta_overlap.pxi"
include "beta_pair.pxi"
include "gamma_sum.pxi"

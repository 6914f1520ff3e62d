"""Survival curves, the chance of outliving a time, and the quantiles of a population."""

import numpy as np

cimport numpy as cnp
from libc.math cimport (
    INFINITY, M_PI, NAN, cos, cosh, erfc, exp, expm1, fabs, floor, isnan, log, log1p, sin, sinh,
    sqrt,
)

from idmfast._kernels.chance.betas cimport Chance, chance_of, span_of, tail_bounds
from idmfast._kernels.comparison.variables cimport (
    GREATEST, LEAST, End, MemberList, Members, Table, Variable, beta_variable, tabulate,
)
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, BoundsOut, Item, ItemKernel, Mark, Operand, Run, Scratch, contents, give_back,
    mark, number_in, only_output, ordered, put_bounds, stopping,
)
from idmfast._kernels.special.complex_numbers cimport (
    Complex, exp_minus_one, log_one_plus, logarithm_of, product, quotient,
)
from idmfast._kernels.special.distributions cimport (
    ABOVE, BELOW, Beta, GammaSum, Hints, Node, Share, Tail, add_term, beta_of, beta_quantile,
    beta_tails, chance_of_positive, digamma_step, empty_gamma_sum, flipped, integrate_beta,
    last_point, normal_deviate, other_tail, share, spoils_complement, tail_of,
)
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen
from idmfast._kernels.special.newton cimport (
    Newton, can_step, halley_step, has_closed, newton_from, take_step,
)
from idmfast._kernels.special.search cimport find_root
from idmfast._kernels.special.ties cimport has_fallen_to, has_risen_to

cnp.import_array()

include "curves.pxi"
include "population_quantile.pxi"
include "cumulants.pxi"
include "edgeworth.pxi"
include "transform.pxi"
include "contour.pxi"
include "products.pxi"

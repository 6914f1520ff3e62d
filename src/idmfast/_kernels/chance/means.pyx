"""The mean of a bounded quantity."""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log, nextafter, sqrt

from idmfast._kernels.comparison.variables cimport (
    GREATEST, LEAST, End, MemberList, Members, Table, Variable, tabulate,
)
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, Item, ItemKernel, Mark, Row, Scratch, column_at, give_back, mark, ordered,
    put_bounds, row_length, take,
)
from idmfast._kernels.special.distributions cimport (
    ABOVE, BELOW, GammaSum, Share, Tail, add_term, chance_of_positive, empty_gamma_sum, flipped,
    other_tail, share, spoils_complement, tail_of,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_sum, minus, rounded, widen,
)
from idmfast._kernels.special.search cimport find_root

include "condense.pxi"
include "mean_distribution.pxi"

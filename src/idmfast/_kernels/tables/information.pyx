"""The mutual information of two-way tables, and counting many such tables."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from idmfast._kernels.runtime.batch cimport (
    Batch, BracketsOut, Item, Mark, Row, Scratch, give_back, last_axis, mark, run_parallel,
    stopping, stopping_at, take, take_indices, take_items,
)
from idmfast._kernels.special.distributions cimport Polygammas, digamma_step, polygammas
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded
from idmfast._kernels.special.search cimport Minimum, Relaxation, branch_and_bound, find_root
from idmfast._kernels.special.water cimport water_level

include "entropy_term.pxi"
include "table_and_prior.pxi"
include "relaxations.pxi"
include "matching.pxi"
include "brackets.pxi"
include "pair_tables.pxi"

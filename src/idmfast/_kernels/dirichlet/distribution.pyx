"""Entropies of Dirichlet posteriors, draws from them, and the reference posterior."""

from libc.math cimport INFINITY, exp, log, log1p
from libc.string cimport memcpy, memset

from idmfast._kernels.counts.counting cimport row_sum, strided_sum
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, Item, Operand, Row, Run, Scratch, SparseRows, batch_shape, last_axis, number_in,
    only_output, ordered, place_in, put_bounds, put_in, row_length, take,
)
from idmfast._kernels.runtime.vector cimport CHUNK, ENTROPY_LANES, LANES, loops
from idmfast._kernels.special.distributions cimport digamma_step
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen
from idmfast._kernels.special.water cimport water_level

from idmfast._kernels.runtime import arrays

include "entropy.pxi"
include "draws.pxi"
include "reference.pxi"

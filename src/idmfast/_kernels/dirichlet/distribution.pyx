"""Entropies of Dirichlet posteriors, draws from them, and the reference posterior."""

from libc.math cimport INFINITY, exp, log, log1p
from libc.string cimport memcpy, memset

from idmfast._kernels.counts.counting cimport row_sum, strided_sum
from idmfast._kernels.runtime.arena cimport Arena, take
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, Item, ItemKernel, Row, Run, SparseRows, batch_shape, last_axis, longest_row,
    operand, ordered, put_bounds, row_length,
)
from idmfast._kernels.runtime.vector cimport CHUNK, ENTROPY_LANES, loops
from idmfast._kernels.special.distributions cimport digamma_step
from idmfast._kernels.special.double_double cimport DoubleDouble, accumulate, rounded, widen
from idmfast._kernels.special.water cimport water_level

from idmfast._kernels.runtime import arrays

include "entropy.pxi"
include "draws.pxi"
include "reference.pxi"

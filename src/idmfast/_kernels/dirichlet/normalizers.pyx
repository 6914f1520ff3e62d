"""The Dirichlet's normalising constant, and the evidence and the density that rest on it."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, floor, fma, isnan, log
from libc.string cimport memcpy, memset

from idmfast._kernels.counts.counting cimport PIECE, piece_starts, strided_sum
from idmfast._kernels.runtime.arrays cimport Matrix, load_cells, load_rows, matrix_of
from idmfast._kernels.runtime.batch cimport (
    Batch, Item, Operand, Row, Run, RunKernel, Scratch, SparseRows, contents, last_axis, number_in,
    only_output, place_in, put_in, row_length, run_parallel, stopping_at,
)
from idmfast._kernels.runtime.vector cimport (
    CHUNK, LANES, LARGEST, NORMALIZER_CHUNK, Steps, add_step, loops,
)
from idmfast._kernels.special.distributions cimport (
    deviance, log_gamma, log_peak, precise_log, precise_log_rising,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_sum, minus, plus, rounded, times, widen,
)

cnp.import_array()

include "normalizer.pxi"
include "evidence.pxi"
include "density.pxi"

"""Plain passes over arrays: range checks, matrices of any type, and random draws."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int16_t, int32_t, int64_t, int8_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from idmfast._kernels.runtime.batch cimport Batch, Bounds, Operand, Run, contents, number_in
from idmfast._kernels.runtime.vector cimport loops

cnp.import_array()

include "checks.pxi"
include "matrix.pxi"
include "conversions.pxi"
include "draws.pxi"

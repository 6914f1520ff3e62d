"""Turns labels into codes, and finds them again."""

from numbers import Number

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.datetime cimport (
    PyDate_Check, PyDate_CheckExact, PyDateTime_Check, PyDateTime_CheckExact, PyDelta_Check,
    PyDelta_CheckExact, date_day, date_month, date_year, datetime_hour, datetime_microsecond,
    datetime_minute, datetime_second, datetime_tzinfo, import_datetime, timedelta_days,
    timedelta_microseconds, timedelta_seconds,
)
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_FromDouble
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport NAN, fabs, isfinite, rint
from libc.stdint cimport (
    INT64_MIN, int16_t, int32_t, int64_t, int8_t, uint16_t, uint32_t, uint64_t, uint8_t,
)
from libc.string cimport memcmp, memcpy, memset, strcmp

from idmfast._kernels.runtime.batch cimport Scratch, run_parallel, take_items, with_scratch
from idmfast._kernels.runtime.hash_table cimport (
    HashTable, mix, probe, put_new, rehash, scramble, slot_at,
)
from idmfast._kernels.runtime.sorting cimport sort_keys

cnp.import_array()
import_datetime()

include "codes.pxi"
include "code_writer.pxi"
include "identity.pxi"
include "objects.pxi"
include "keys.pxi"
include "texts.pxi"
include "text_order.pxi"
include "arrow.pxi"
include "index.pxi"
include "decimals.pxi"

"""Runs a kernel over a batch: broadcasting, threads, scratch space and repeated queries."""

import threading
from contextvars import copy_context

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock,
    PyThread_start_new_thread, PyThread_tss_create, PyThread_type_lock,
)
from cpython.time cimport monotonic
from libc.math cimport NAN
from libc.setjmp cimport longjmp, setjmp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cnp.import_array()

include "caps.pxi"
include "scratch.pxi"
include "parallel.pxi"
include "broadcasting.pxi"
include "repeats.pxi"

"""The C API as Python and Numba see it."""

"""Distributions that can be compared: Betas, point masses, and tables of any other."""

import numpy as np

cimport numpy as cnp
from libc.math cimport fabs

from idmfast._kernels.runtime.batch cimport Bounds, stopping
from idmfast._kernels.special.distributions cimport (
    Beta, Share, beta_tails, centre_of, share, spread_of,
)
from idmfast._kernels.special.search cimport (
    TERMS, node_in, series_at, series_error, series_through, slope_at_end,
)

cnp.import_array()

include "tables.pxi"

# Integrals are cut at the marks, which for a Beta lie at so many deviations.
cdef double[MARKS] DEVIATIONS = [-40, -14, -6, -2, 0, 2, 6, 14, 40]


cdef class MemberList:
    """For a batch of quantities, in C order. The kernel that makes it fills it."""

    def __init__(self, Py_ssize_t size, bint has_tables):
        self.size = size
        self.held = [
            np.zeros(size * sizeof(Members), np.uint8),
            np.zeros(2 * size * has_tables * sizeof(Table), np.uint8),
        ]
        self.members = <Members*>cnp.PyArray_DATA(self.held[0])
        self.tables = <Table*>cnp.PyArray_DATA(self.held[1])


cdef Variable beta_variable(Beta beta) noexcept nogil:
    """A zero parameter makes it a point mass."""
    return Variable(span=Bounds(beta.b.high == 0, beta.a.high != 0), beta=beta, table=NULL)


cdef Share tails_of(const Variable* variable, Share place) noexcept nogil:
    """The place may lie outside the span. Not for a point mass."""
    if place.x <= 0 or place.y <= 0:
        return share(place.x > 0)
    if variable.table == NULL:
        return beta_tails(&variable.beta, place)
    return place_at(look_up(variable.table, log_odds_of(place)))


cdef double mark_of(const Variable* variable, int number) noexcept nogil:
    """In log-odds, ascending."""
    if variable.table != NULL:
        return variable.table.marks[number]
    cdef const Beta* beta = &variable.beta
    cdef double at = log_odds_of(centre_of(beta)) + DEVIATIONS[number] * spread_of(beta)
    return max(min(at, last_log_odds()), -last_log_odds())

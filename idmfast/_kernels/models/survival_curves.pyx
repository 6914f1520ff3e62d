# cython: wraparound=False
"""The steps of many survival curves, which lie end to end.

Group g has the steps from starts[g] up to starts[g + 1]. Its first step is before any time, and has
no deaths.
"""

import numpy as np


def curves(
    const Py_ssize_t[::1] starts, const double[::1] deaths, const double[::1] censored,
    const double[:] s,
):
    """After each step: how many are left, the upper survival, and 1 minus it."""
    result = np.empty((3, len(deaths)))
    cdef double[::1] left = result[0], alive = result[1], dead = result[2]
    cdef Py_ssize_t group, step
    cdef double at_risk, later
    with nogil:
        for group in range(starts.shape[0] - 1):
            later = 0
            for step in range(starts[group + 1] - 1, starts[group] - 1, -1):
                left[step] = later
                later += deaths[step] + censored[step]
            alive[starts[group]], dead[starts[group]] = 1, 0
            for step in range(starts[group] + 1, starts[group + 1]):
                at_risk = left[step - 1] + s[group]
                alive[step] = alive[step - 1] * ((left[step] + censored[step] + s[group]) / at_risk)
                dead[step] = dead[step - 1] + alive[step - 1] * (deaths[step] / at_risk)
    return result


def first_reaching(
    const Py_ssize_t[::1] starts, const double[::1] rising, const Py_ssize_t[:] groups,
    const double[:] levels,
):
    """For each query, the first step of its group that is at least its level, or else the end."""
    result = np.empty(len(levels), np.intp)
    cdef Py_ssize_t[::1] found = result
    cdef Py_ssize_t i, low, high, middle
    with nogil:
        for i in range(levels.shape[0]):
            low, high = starts[groups[i]], starts[groups[i] + 1]
            while low < high:
                middle = (low + high) // 2
                if rising[middle] < levels[i]:
                    low = middle + 1
                else:
                    high = middle
            found[i] = low
    return result

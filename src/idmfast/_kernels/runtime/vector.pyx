"""Chooses among the builds of the vector loops at run time."""

cdef extern from "vector.h":
    int supported_loops(const Loops** found)

cdef const Loops* supported[3]
cdef int supported_count = supported_loops(supported)
cdef const Loops* chosen = supported[supported_count - 1]

LARGEST_NUMBER = LARGEST


cdef const Loops* loops() noexcept nogil:
    return chosen


def variants():
    """The names of the builds that this processor runs. The last is the default."""
    return [supported[i].name.decode() for i in range(supported_count)]


def use_variant(name):
    """Switch builds for the whole process, for tests and benchmarks."""
    global chosen
    chosen = supported[<int>variants().index(name)]

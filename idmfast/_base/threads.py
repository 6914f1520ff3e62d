"""The limit on threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from idmfast._base.validation import whole_number
from idmfast._kernels.runtime import parallel


@contextmanager
def threads(n: int) -> Iterator[None]:
    """Use at most `n` threads inside a ``with`` block.

    Without it, a large call uses every core that the process's affinity and CPU quota allow, or
    ``OMP_NUM_THREADS`` of them. The limit holds for the whole process, and the block entered last
    decides. Results never depend on the number of threads.

    Examples
    --------
    >>> from idmfast import probability_bounds
    >>> with threads(1):
    ...     probability_bounds([1, 1]).upper
    array([0.75, 0.75])
    """
    block = object()
    parallel.limits[block] = whole_number(n, "n", least=1)
    try:
        yield
    finally:
        del parallel.limits[block]

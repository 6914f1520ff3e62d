"""How many cores a large call may use."""

import os
import time
from functools import lru_cache


def usable_cores(limit: int | None) -> int:
    """At most `limit`, or without one, OMP_NUM_THREADS."""
    limit = limit or _setting("OMP_NUM_THREADS")
    if limit == 1:
        return 1
    cores = _cores_during(int(time.monotonic()))
    return min(cores, limit or cores, _setting("PYTHON_CPU_COUNT") or cores)


def _setting(name: str) -> int | None:
    text = os.environ.get(name, "").split(",")[0].strip()
    return int(text) if text.isdecimal() else None


@lru_cache(1)
def _cores_during(second: int) -> int:
    """Affinity and quota can change, but reading them takes a fifth of the shortest large call."""
    try:
        import joblib
    except RuntimeError:  # it cannot be imported once Python has begun to exit
        return 1
    return joblib.cpu_count()

"""How many cores a large call may use."""

import os
import threading
import time
from functools import lru_cache
from types import ModuleType

from idmfast._base.background import in_background

_IMPORT = threading.Lock()  # released only if the import fails
_imported: list[ModuleType] = []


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
    if _IMPORT.acquire(blocking=False):
        in_background(_import_joblib)  # Ctrl-C would leave it half imported
    # Nobody else waits for the import, since a forked child would wait for ever.
    return _imported[0].cpu_count() if _imported else 1


def _import_joblib() -> None:
    try:
        import joblib
    except Exception:  # of many kinds when memory is short, or once Python has begun to exit
        _IMPORT.release()
    else:
        _imported.append(joblib)

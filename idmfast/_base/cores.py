"""How many cores a large call may use."""

import os
import threading
import time
from contextlib import suppress
from functools import lru_cache
from types import ModuleType

_FIRST_CALL = threading.Lock()  # taken once, and never released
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
    if _FIRST_CALL.acquire(blocking=False):
        # Ctrl-C would leave joblib half imported, but it cannot reach another thread.
        importer = threading.Thread(target=_import_joblib)
        with suppress(RuntimeError):  # no thread starts once Python has begun to exit
            importer.start()
            importer.join()
    # Nobody else waits for the import, since a forked child would wait for ever.
    return _imported[0].cpu_count() if _imported else 1


def _import_joblib() -> None:
    with suppress(RuntimeError):  # nor can it be imported then
        import joblib

        _imported.append(joblib)

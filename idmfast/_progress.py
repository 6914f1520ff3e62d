"""Progress of long computations."""

import importlib.util
import sys
import time
from collections.abc import Iterator
from typing import Any

QUIET_SECONDS = 2


def in_slices(total: int, size: int, what: str) -> Iterator[slice]:
    """Slices that cover `total` items. A long run in a terminal shows a bar, if tqdm is there."""
    began = time.monotonic()
    bar: Any = None
    try:
        for start in range(0, total, size):
            if bar is None and time.monotonic() - began >= QUIET_SECONDS and _can_show():
                from tqdm import tqdm

                bar = tqdm(desc=what, total=total, initial=start, leave=False)
            stop = min(start + size, total)
            yield slice(start, stop)
            if bar is not None:
                bar.update(stop - start)
    finally:
        if bar is not None:
            bar.close()


def _can_show() -> bool:
    return bool(sys.stderr and sys.stderr.isatty() and importlib.util.find_spec("tqdm"))

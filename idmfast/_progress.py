"""Progress of long computations."""

import sys
import time
from collections.abc import Iterator

QUIET_SECONDS = 2


def in_slices(total: int, size: int, what: str) -> Iterator[slice]:
    """Slices that cover `total` items. A long run in a terminal counts them on standard error."""
    began, shown = time.monotonic(), False
    try:
        for start in range(0, total, size):
            if time.monotonic() - began >= QUIET_SECONDS and sys.stderr and sys.stderr.isatty():
                shown = True
                print(f"\r{what}: {start:,} of {total:,}", end="", file=sys.stderr, flush=True)
            yield slice(start, min(start + size, total))
    finally:
        if shown:
            print(f"\r{what}: done\033[K", file=sys.stderr)

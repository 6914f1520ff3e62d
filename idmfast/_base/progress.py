"""Progress of long computations. A bar shows in a terminal, if tqdm is installed."""

import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2


class Progress:
    def __init__(self, total: int, what: str) -> None:
        self._total, self._what, self._began = total, what, time.monotonic()
        self._bar: Any = None

    def reach(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._total > 1 and time.monotonic() - self._began >= QUIET_SECONDS and _can_show():
            from tqdm import tqdm

            self._bar = tqdm(desc=self._what, total=self._total, initial=done, leave=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def tracked(items: Iterable[T], total: int, what: str, step: int = 1) -> Iterator[T]:
    """The same items, each of which is `step` of the total."""
    with closing(Progress(total, what)) as progress:
        for i, item in enumerate(items):
            progress.reach(i * step)
            yield item


def in_slices(total: int, size: int, what: str) -> Iterator[slice]:
    """Slices that cover `total` items."""
    slices = (slice(start, min(start + size, total)) for start in range(0, total, size))
    return tracked(slices, total, what, size)


def _can_show() -> bool:
    try:
        is_terminal = sys.stderr.isatty()
    except Exception:  # it may be None, closed, or a logger in its place
        return False
    return bool(is_terminal and importlib.util.find_spec("tqdm"))

"""Progress of long computations. A bar shows in a terminal or a notebook, if tqdm is installed."""

import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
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
            self._bar = _bar_class()(
                desc=self._what, total=self._total, initial=done, leave=False, miniters=0
            )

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


@cache
def _bar_class() -> Any:
    """A bar of text, which every notebook can show, with or without widgets.

    It has no monitor thread, whose start can wait for ever when memory is short. All that the
    monitor does is to wake a bar that skips updates, and with ``miniters=0`` none is skipped.
    """
    from tqdm import tqdm

    return type("Bar", (tqdm,), {"monitor_interval": 0})


def _can_show() -> bool:
    try:
        is_watched = sys.stderr.isatty() or _in_notebook()
    except Exception:  # it may be None, closed, or a logger in its place
        return False
    return bool(is_watched and importlib.util.find_spec("tqdm"))


def _in_notebook() -> bool:
    """Jupyter, Colab and VS Code all run an IPython shell that has a kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")

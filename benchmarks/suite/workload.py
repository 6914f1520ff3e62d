"""What every benchmark has in common."""

from operator import attrgetter

import numpy as np

import idmfast
from idmfast import threads


def shape_of(case):
    return tuple(int(size.replace(",", "")) for size in case.split(" x "))


def public(name):
    """A dotted name that an older commit may lack. asv then skips the workload."""
    try:
        return attrgetter(name)(idmfast)
    except AttributeError:
        raise NotImplementedError from None


class _Workload:
    """Subclasses define setup and run, and for `make compare` also peer, beside and targets.

    `targets` maps each parameter to the least ratio of the peer's time to ours. asv skips this
    base class because of its underscore.
    """

    param_names = ("case",)

    def time_run(self, case):
        with threads(1):
            self.run()

    def peakmem_run(self, case):
        with threads(1):
            self.run()


def beside(alternative, *, small=None, large=None):
    """Marks a method of a `_Sweep` as a call to time, and says what it is timed against.

    `small` and `large` are targets: the least ratio of the alternative's time to ours.
    """

    def mark(method):
        method.alternative, method.targets = alternative, {"small": small, "large": large}
        return method

    return mark


class _Sweep:
    """Public calls, each on a small and a large input, beside the fastest honest alternative.

    A method marked with `beside` takes a generator and whether the input is large. It returns our
    call and the alternative, and then the share of the input that the latter takes, if not all.
    """

    param_names = ("case",)
    timeout = 300

    def __init_subclass__(cls):
        cls.targets = {
            f"{call}, {size}": target
            for call, method in vars(cls).items()
            if hasattr(method, "alternative")
            for size, target in method.targets.items()
        }
        cls.params = list(cls.targets)

    def setup(self, case):
        call, size = case.split(", ")
        method = getattr(self, call)
        self.beside = method.alternative
        self.run, self.peer, *share = method(np.random.default_rng(0), size == "large")
        self.peer_share = share[0] if share else 1

    def time_run(self, case):
        with threads(1):
            self.run()

"""What every benchmark has in common."""

import idmfast
from idmfast import threads


def shape_of(case):
    return tuple(int(size.replace(",", "")) for size in case.split(" x "))


def public(name):
    """A name that an older commit may lack. asv then skips the workload."""
    if not hasattr(idmfast, name):
        raise NotImplementedError
    return getattr(idmfast, name)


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

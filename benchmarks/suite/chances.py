"""The Beta distribution of a chance on zero, small, mixed and ordinary counts."""

from operator import methodcaller

import numpy as np
from scipy import special

from idmfast import IBM

from .workload import _Workload

ROWS = 50_000


def trials_and_shares():
    rng = np.random.default_rng(0)
    return rng.integers(100, 10**6, ROWS), rng.uniform(0.01, 0.99, ROWS)


class CdfWithoutSuccesses(_Workload):
    beside = "betainc"
    targets = dict.fromkeys(["s = 2", "s = 0.5"], 1)
    params = list(targets)

    def setup(self, case):
        self.trials, _ = trials_and_shares()
        self.s = float(case.removeprefix("s = "))
        self.model = IBM(0 * self.trials, trials=self.trials, s=self.s)

    def run(self):
        return self.model.cdf(1e-5)

    def peer(self):
        return special.betainc(self.s, self.trials, 1e-5)


class IntervalWithoutSuccesses(_Workload):
    beside = "the same with one success"
    targets = {"50,000 models": 1 / 1.2}
    params = list(targets)

    def setup(self, case):
        trials, _ = trials_and_shares()
        self.none, self.once = (IBM(np.full(ROWS, x), trials=trials) for x in (0, 1))

    def run(self):
        return self.none.credible_interval()

    def peer(self):
        return self.once.credible_interval()


class CountsUnderOne(_Workload):
    beside = "the same with one more success"
    targets = dict.fromkeys(["cdf", "credible_interval"], 1 / 2.5)
    params = list(targets)

    def setup(self, case):
        _, shares = trials_and_shares()
        self.light, self.heavy = (IBM(shares + x, failures=1 + 50 * shares[::-1]) for x in (0, 1))
        self.query = methodcaller(case, 0.05) if case == "cdf" else methodcaller(case)

    def run(self):
        return self.query(self.light)

    def peer(self):
        return self.query(self.heavy)


class CdfNearTheMean(_Workload):
    beside = "two betainc calls"
    targets = {"ordinary counts": 15, "an s for each row": 7}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(1)
        trials, shares = trials_and_shares()
        self.a, self.b = rng.binomial(trials % 995 + 5, 0.3).clip(1), trials % 700 + 1
        self.s = 2 if case == "ordinary counts" else 1 + shares
        self.model = IBM(self.a, failures=self.b, s=self.s)
        lower, upper = self.model.probability()
        self.u = lower * rng.uniform(0.8, 1.2, ROWS).clip(max=1 / upper)

    def run(self):
        return self.model.cdf(self.u)

    def peer(self):
        a, b, s = self.a, self.b, self.s
        return special.betainc(a + s, b, self.u), special.betainc(a, b + s, self.u)

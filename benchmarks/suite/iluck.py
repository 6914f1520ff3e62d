import numpy as np
from scipy import optimize, special

from idmfast import IBM, ILUCK
from idmfast.families import Normal

from .workload import _Workload


def boxes(count):
    """Prior boxes, and a Bernoulli sample for each."""
    rng = np.random.default_rng(0)
    y, n = (
        np.sort(rng.uniform(0.05, 0.95, (2, count)), 0),
        np.sort(rng.uniform(1, 30, (2, count)), 0),
    )
    size = rng.integers(1, 100, count).astype(float)
    return y, n, np.round(size * rng.random(count)), size


def family_of(name):
    return Normal(1) if name == "normal" else name


class Update(_Workload):
    beside = "the four corners in NumPy"
    targets = {"1,000,000 models": 2}
    params = list(targets)

    def setup(self, case):
        self.y, self.n, self.tau, self.size = boxes(1_000_000)
        self.prior = ILUCK("bernoulli", y=tuple(self.y), n=tuple(self.n))

    def run(self):
        return self.prior.update_statistic(self.tau, self.size).y

    def peer(self):
        totals = [n + self.size for n in self.n]
        lower, upper = (
            [(n * y + self.tau) / total for n, total in zip(self.n, totals, strict=True)]
            for y in self.y
        )
        return np.minimum(*lower), np.maximum(*upper)


class Sequence(_Workload):
    beside = "a Python loop"
    targets = {"1,000,000 observations": 50}
    params = list(targets)
    peer_share = 0.1

    def setup(self, case):
        self.data = (np.random.default_rng(0).random(1_000_000) < 0.3).astype(float)
        self.prior = ILUCK("bernoulli", y=(0.2, 0.6), n=(1, 8))

    def run(self):
        return self.prior.sequence(self.data, 1)

    def peer(self):
        lower, upper, low, high, tau, steps = 0.2, 0.6, 0.2, 0.6, 0, []
        for seen, x in enumerate(self.data[:100_000].tolist()):
            conflict, tau, weak, strong = max(lower - x, x - upper, 0), tau + x, 1 + seen, 8 + seen
            low = min((weak * low + x) / (weak + 1), (strong * low + x) / (strong + 1))
            high = max((weak * high + x) / (weak + 1), (strong * high + x) / (strong + 1))
            lower = min((1 * 0.2 + tau) / (weak + 1), (8 * 0.2 + tau) / (strong + 1))
            upper = max((1 * 0.6 + tau) / (weak + 1), (8 * 0.6 + tau) / (strong + 1))
            steps.append((lower, upper, low, high, conflict))
        return np.array(steps)


class ILuckInterval(_Workload):
    beside = "minimize_scalar, per model"
    targets = {"10,000 normal models": 20, "10,000 bernoulli models": 20}
    params = list(targets)
    peer_share = 0.01

    def setup(self, case):
        self.family = case.split()[1]
        self.y, self.n, self.tau, self.size = boxes(10_000)
        prior = ILUCK(family_of(self.family), y=tuple(self.y), n=tuple(self.n))
        self.model = prior.update_statistic(self.tau, self.size)

    def run(self):
        return self.model.credible_interval()

    def peer(self):
        def end(n, y, tau, size, q, sign):
            weighted, total = n * y + tau, n + size
            if self.family == "normal":
                return sign * (weighted / total + special.ndtri(q) / total**0.5)
            return sign * special.betaincinv(weighted, total - weighted, q)

        return [
            sign
            * optimize.minimize_scalar(
                end, bounds=self.n[:, i], args=(y[i], self.tau[i], self.size[i], q, sign)
            ).fun
            for i in range(100)
            for y, q, sign in zip(self.y, (0.025, 0.975), (1, -1), strict=True)
        ]


class HdiUnion(_Workload):
    beside = "the equal-tailed interval of the same models"
    targets = dict.fromkeys(["bernoulli", "normal", "poisson", "exponential"])
    params = list(targets)

    def setup(self, case):
        y, n, tau, size = boxes(1000)
        model = ILUCK(family_of(case), y=tuple(y), n=tuple(n)).update_statistic(tau, size)
        self.run, self.peer = model.hdi_union, model.credible_interval


class ShortestInterval(_Workload):
    beside = "SciPy's equal-tailed interval"
    targets = dict.fromkeys(["1 model", "10,000 models"])
    params = list(targets)

    def setup(self, case):
        counts = np.random.default_rng(0).integers(1, 100, (2, 10_000))
        self.successes, self.failures = counts[:, 0] if case == "1 model" else counts
        self.model = IBM(self.successes, failures=self.failures)

    def run(self):
        return self.model.credible_interval(method="shortest")

    def peer(self):
        x, y = self.successes, self.failures
        return special.betaincinv(x, y + 2, 0.025), special.betaincinv(x + 2, y, 0.975)

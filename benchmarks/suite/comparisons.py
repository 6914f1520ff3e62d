import numpy as np

from idmfast import IBM

from .workload import _Workload, public

DRAWS = 10_000


class RatioInterval(_Workload):
    """A/B tests with 50 to 1,000,000 trials an arm. The peer samples one prior for 100 of them."""

    peer_share = 100 / 2000
    beside = "10,000 NumPy draws an arm, per test"
    targets = {"2,000 tests": 5}
    params = list(targets)

    def setup(self, case):
        self.compare, self.rng = public("compare"), np.random.default_rng(0)
        self.trials = np.exp(self.rng.uniform(np.log(50), np.log(1e6), (2, 2000))).astype(int)
        self.successes = self.rng.binomial(self.trials, self.rng.uniform(0.01, 0.3, 2000))

    def run(self):
        first, second = (IBM(x, trials=n) for x, n in zip(self.successes, self.trials, strict=True))
        return self.compare(first, second, "ratio").credible_interval()

    def peer(self):
        successes, trials = self.successes[:, :100, None], self.trials[:, :100, None]
        first, second = self.rng.beta(successes + 1, trials - successes + 1, (2, 100, DRAWS))
        return np.quantile(first / second, [0.025, 0.975], axis=-1)


class SignedRank(_Workload):
    """The probability that one of two paired samples is ahead, under both extreme priors."""

    beside = "the quadratic form through BLAS"
    targets = {"1,000 pairs": 4}
    params = list(targets)

    def setup(self, case):
        self.signed_rank, self.rng = public("signed_rank"), np.random.default_rng(0)
        self.a, self.b = self.rng.normal(size=(2, 1000))

    def run(self):
        return self.signed_rank(self.a, self.b, draws=DRAWS, rng=0).sf(0.5)

    def peer(self):
        gains = self.a - self.b
        wins = np.heaviside(gains[:, None] + gains, 0.5)
        weights = self.rng.standard_exponential((DRAWS, len(gains)))
        prior = self.rng.standard_gamma(2, DRAWS)
        total = weights.sum(1) + prior
        least = np.einsum("ij,ij->i", weights @ wins, weights) / total**2
        return (least > 0.5).mean(), (least + prior / total * (2 - prior / total) > 0.5).mean()

import numpy as np
from scipy import sparse, special

from idmfast import IBM, IDM, log_normalizer, probability_bounds, threads

from .workload import _Workload, public, shape_of

EXTENSIONS = np.show_config("dicts")["SIMD Extensions"].get("found", [])
HAS_AVX512 = not {"AVX512F", "X86_V4"}.isdisjoint(EXTENSIONS)


class ProbabilityBounds(_Workload):
    beside = "the NumPy expression"
    targets = {"1,000,000 x 4": 2.5, "100,000 x 100": 1.8, "5": 3}
    params = list(targets)

    def setup(self, case):
        self.counts = np.random.default_rng(0).poisson(10, shape_of(case)).astype(float)

    def run(self):
        return probability_bounds(self.counts, 2)

    def peer(self):
        strength = self.counts.sum(-1, keepdims=True) + 2
        return self.counts / strength, (self.counts + 2) / strength


class BoundsInPlace(ProbabilityBounds):
    beside = "copying into the same two arrays"
    targets = {"1,000,000 x 4": 0.8, "100,000 x 100": 0.8}
    params = list(targets)

    def setup(self, case):
        super().setup(case)
        self.out = np.ones_like(self.counts), np.ones_like(self.counts)

    def run(self):
        return probability_bounds(self.counts, 2, out=self.out)

    def peer(self):
        for array in self.out:
            np.copyto(array, self.counts)


class IntegerBounds(BoundsInPlace):
    targets = {f"{shape}, int{bits}": 0.8 for shape in BoundsInPlace.targets for bits in (64, 32)}
    params = list(targets)

    def setup(self, case):
        shape, dtype = case.split(", ")
        super().setup(shape)
        self.counts = self.counts.astype(dtype)


class FortranBounds(ProbabilityBounds):
    beside = "the same counts in C order"
    targets = {"250,000 x 4": 1 / 2}
    params = list(targets)

    def setup(self, case):
        super().setup(case)
        self.by_column = np.asfortranarray(self.counts)

    def run(self):
        return probability_bounds(self.by_column, 2)

    def peer(self):
        return super().run()


class StrengthPerRow(ProbabilityBounds):
    beside = "one s for all rows"
    targets = {"250,000 x 4": 1 / 1.5}
    params = list(targets)

    def setup(self, case):
        super().setup(case)
        self.s = 1 + np.random.default_rng(1).random(len(self.counts))

    def run(self):
        return probability_bounds(self.counts, self.s)

    def peer(self):
        return super().run()


class ValuesPerRow(_Workload):
    beside = "the expectation of one row of values"
    targets = {"250,000 x 4": 1 / 1.5}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        self.model, self.values = IDM(rng.poisson(5, shape_of(case))), rng.random(shape_of(case))

    def run(self):
        return self.model.expectation(self.values)

    def peer(self):
        return self.model.expectation(self.values[0])


class SparseUpdate(_Workload):
    """500,000 cells are added to a 20,000 x 5,000 table of as many."""

    beside = "SciPy's sum of the two matrices"
    targets = {"the same cells": 1 / 2, "other cells": 1 / 2}
    params = list(targets)

    def setup(self, case):
        rng, shape = np.random.default_rng(0), (20_000, 5000)
        self.table, other = (
            sparse.csr_array((np.ones(len(cells)), tuple(cells.T)), shape=shape)
            for cells in rng.integers(0, shape, (2, 500_000, 2), np.int32)
        )
        self.model, self.added = IDM(self.table), other if case == "other cells" else self.table

    def run(self):
        return self.model.update(self.added)

    def peer(self):
        return self.table + self.added


class OneQuery(ProbabilityBounds):
    """Construction included."""

    targets = {"5": 1}
    params = list(targets)

    def run(self):
        return IDM(self.counts).probability(3)

    def peer(self):
        count, strength = self.counts[3], self.counts.sum() + 2
        return count / strength, (count + 2) / strength


class LogNormalizer(_Workload):
    beside = "SciPy's gammaln expression"
    targets = dict.fromkeys(
        [f"{4_000_000 // k:,} x {k:,}" for k in (2, 4, 7, 11, 30, 100, 1_000_000)],
        9 if HAS_AVX512 else 6,
    )
    params = list(targets)

    def setup(self, case):
        self.alpha = np.random.default_rng(0).gamma(2, 10, shape_of(case))

    def run(self):
        return log_normalizer(self.alpha)

    def peer(self):
        return special.gammaln(self.alpha).sum(-1) - special.gammaln(self.alpha.sum(-1))


class SmallNormalizer(LogNormalizer):
    """Results near 0, in which the terms cancel."""

    targets = {"3,000 x 30, below 1": 1 / 0.3, "3,000 x 50, topics": 1 / 0.3} | dict.fromkeys(
        [f"{1_000_000 // k:,} x {k:,}, topics" for k in (4, 30, 100, 1000)], 9 if HAS_AVX512 else 6
    )
    params = list(targets)

    def setup(self, case):
        shape, kind = case.split(", ")
        rng, size = np.random.default_rng(0), shape_of(shape)
        self.alpha = rng.poisson(0.5, size) + 0.1 if kind == "topics" else rng.random(size)


class LogEvidence(_Workload):
    beside = "SciPy's gammaln expression"
    targets = {
        "1,000,000 x 4, integers": 15,
        "1,000,000 x 4, fractions": None,
        "20 x 3, integers": None,
    }
    params = list(targets)

    def setup(self, case):
        self.log_evidence = public("log_evidence")
        shape, kind = case.split(", ")
        self.counts = np.random.default_rng(0).poisson(10, shape_of(shape))
        if kind == "fractions":
            self.counts = self.counts * 0.3

    def run(self):
        return self.log_evidence(self.counts, 0.25)

    def peer(self):
        width, log_gamma = self.counts.shape[-1], special.gammaln
        prior = width * log_gamma(0.25) - log_gamma(0.25 * width)
        return (
            log_gamma(self.counts + 0.25).sum(-1)
            - log_gamma(self.counts.sum(-1) + 0.25 * width)
            - prior
        )


class Take(_Workload):
    """1,000,000 pairs, half of them stored, in a 100,000 x 1,000,000 table of 5,000,000 cells."""

    beside = "SciPy's sparse indexing, then the formula"
    targets = {"1,000,000 pairs": 1.5}
    params = list(targets)

    def setup(self, case):
        rng, shape = np.random.default_rng(0), (100_000, 1_000_000)
        cells = rng.integers(0, shape, (5_000_000, 2))
        pairs = np.concatenate([cells[:500_000], rng.integers(0, shape, (500_000, 2))])
        self.rows, self.columns = rng.permutation(pairs).T.copy()
        values = rng.integers(1, 20, len(cells)).astype(float)
        self.table = sparse.csr_array((values, tuple(cells.T.astype(np.int32))), shape=shape)
        self.totals = self.table.sum(axis=1)
        self.model = IDM(self.table)

    def run(self):
        return self.model.take(self.rows, self.columns)

    def peer(self):
        counts, strength = self.table[self.rows, self.columns], self.totals[self.rows] + 2
        return counts / strength, (counts + 2) / strength


class _Binomials(_Workload):
    params = ("200,000 models",)

    def setup(self, case):
        rng = np.random.default_rng(0)
        self.a, self.b = rng.integers(1, 500, (2, 200_000)).astype(float)
        self.u = rng.beta(self.a, self.b)
        self.model = IBM(self.a, failures=self.b)


class BetaCdf(_Binomials):
    beside = "two betainc calls"
    targets = {"200,000 models": 4}

    def run(self):
        return self.model.cdf(self.u)

    def peer(self):
        a, b = self.a, self.b
        return special.betainc(a + 2, b, self.u), special.betainc(a, b + 2, self.u)


class CredibleInterval(_Binomials):
    beside = "two betaincinv calls"
    targets = {"200,000 models": 3}

    def run(self):
        return self.model.credible_interval()

    def peer(self):
        a, b = self.a, self.b
        return special.betaincinv(a, b + 2, 0.025), special.betaincinv(a + 2, b, 0.975)


class TwoThreads(_Binomials):
    beside = "one thread"
    targets = {"200,000 models": 1.7}

    def run(self):
        with threads(2):
            return self.model.credible_interval()

    def peer(self):
        with threads(1):
            return self.model.credible_interval()


class Observations(_Workload):
    params = ("integers", "strings")

    def setup(self, case):
        words = np.random.default_rng(0).zipf(1.3, 1_000_001) % 50_000
        self.words = words if case == "integers" else words.astype(str).tolist()

    def run(self):
        return IDM.from_observations(self.words[1:], by=self.words[:-1])


class Lookup(Observations):
    def setup(self, case):
        super().setup(case)
        self.model = super().run()

    def run(self):
        return self.model.lookup(self.words[1:], self.words[:-1])

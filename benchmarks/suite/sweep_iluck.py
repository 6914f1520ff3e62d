"""Every public call of ILUCK, its families and its results."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

from idmfast import ILUCK, families
from idmfast.families import Normal

from .workload import _Sweep, beside, public

CORNERS = "SciPy at the four corners, which can miss the extreme"
GRID = "SciPy on 2 edges x 8 strengths, which can miss the extreme"


class Case:
    """One model or a batch, with float32 priors and an integer sample."""

    def __init__(self, rng, count, family="bernoulli"):
        shape = (2, count) if count else 2
        self.y = np.sort(rng.uniform(0.02, 0.9, shape), 0).astype(np.float32)
        self.n = np.sort(rng.uniform(0.5, 40, shape), 0).astype(np.float32)
        self.size = np.floor(10 ** rng.uniform(0, 4, count or None)).astype(int)
        self.tau = rng.binomial(self.size, rng.random(count or None) ** 3)
        self.build = partial(ILUCK, family, y=tuple(self.y), n=tuple(self.n))
        self.prior = self.build()
        self.model = self.prior.update_statistic(self.tau, self.size)
        self.y, self.n = self.y.astype(float), self.n.astype(float)

    def span(self, query, strengths=2):
        """The range of query(n, n y) over a grid of members."""
        n = np.geomspace(*self.n, strengths) if strengths > 2 else self.n
        values = query(n + self.size, n * self.y[:, None] + self.tau)
        return values.min((0, 1)), values.max((0, 1))

    def on_grid(self, query):
        return partial(self.span, query, 8)


def beta_quantile(q):
    return lambda n, a: special.betaincinv(a, n - a, q)


def mean(n, weighted):
    return weighted / n


class ILuckUpdates(_Sweep):
    @beside("copies as float64, and comparisons")
    def build(self, rng, large):
        case = Case(rng, 300_001 * large)
        return case.build, lambda: [
            (x[0] <= x[1]).all() and x.min() > 0 and x.astype(float) for x in (case.y, case.n)
        ]

    @beside("the four corners in NumPy")
    def update_statistic(self, rng, large):
        case = Case(rng, 300_001 * large)
        return lambda: case.prior.update_statistic(case.tau, case.size).y, partial(case.span, mean)

    @beside("the four corners in NumPy")
    def y(self, rng, large):
        case = Case(rng, 300_001 * large)
        return lambda: case.model.y, partial(case.span, mean)

    @beside("two additions")
    def n(self, rng, large):
        case = Case(rng, 300_001 * large)
        return lambda: case.model.n, lambda: [end + case.size for end in case.n]

    @beside("the four corners in NumPy")
    def rectangularize(self, rng, large):
        case = Case(rng, 300_001 * large)
        return case.model.rectangularize, partial(case.span, mean)

    @beside("the four corners in NumPy")
    def conflict(self, rng, large):
        case = Case(rng, 300_001 * large)
        return partial(case.model.conflict, 3, 7), partial(case.span, mean)

    @beside("a check for 0 and 1, and a sum")
    def update_bernoulli(self, rng, large):
        data = rng.integers(0, 2, 1_000_001 if large else 21)
        update = Case(rng, 0).prior.update
        return partial(update, data), lambda: ((data == 0) | (data == 1)).all() and data.sum()

    @beside("a check for finite numbers, and a sum")
    def update_normal(self, rng, large):
        data = rng.normal(size=1_000_001 if large else 21).astype(np.float32)
        update = Case(rng, 0, families.Normal(2)).prior.update
        return partial(update, data), lambda: np.isfinite(data).all() and data.sum(dtype=float)

    @beside("checks of the signs, and two sums")
    def update_censored(self, rng, large):
        public("ILUCK.summary")  # which came with observed=
        data = rng.exponential(size=1_000_001 if large else 21)
        seen, update = data < 1, Case(rng, 0, "exponential").prior.update
        return partial(update, data, observed=seen), lambda: (data.min(), data.sum(), seen.sum())

    @beside("checks of the signs, and two sums")
    def update_exposure(self, rng, large):
        public("ILUCK.summary")  # which came with exposure=
        time = rng.random(1_000_001 if large else 21)
        data, update = rng.poisson(time), Case(rng, 0, "poisson").prior.update
        return partial(update, data, exposure=time), lambda: [
            (x.min(), x.sum()) for x in (data, time)
        ]

    @beside("value_counts")
    def update_labels(self, rng, large):
        names = [f"kind {k}" for k in range(7)]
        data = pd.Series(rng.choice(names, 300_001 if large else 21))
        prior = ILUCK("multinomial", y=(dict.fromkeys(names, 0.1), 0.3), n=(1, 7.5))
        return partial(prior.update, data), data.value_counts

    @beside("cumulative sums, for the direct range alone")
    def sequence(self, rng, large):
        case, data = Case(rng, 0), rng.integers(0, 2, 300_001 if large else 21)

        def direct():
            n, tau = case.n[:, None], data.cumsum()
            means = (n * case.y[:, None, None] + tau) / (n + np.arange(1, len(data) + 1))
            return means[0].min(0), means[1].max(0)

        return partial(case.prior.sequence, data, 1), direct

    @beside("a DataFrame of the same arrays")
    def sequence_to_frame(self, rng, large):
        course = Case(rng, 0).prior.sequence(rng.integers(0, 2, 300_001 if large else 21), 1)
        columns = course.conflict, *course.direct, *course.rectangularized
        return course.to_frame, lambda: pd.DataFrame(
            dict(enumerate([np.arange(len(columns[0])), *columns, course.conflict_on_the_way]))
        )

    @beside("the four corners in NumPy, for the present width")
    def worst_width(self, rng, large):
        case = Case(rng, 100_001 * large)
        return case.model.worst_width, partial(case.span, mean)

    @beside("the four corners in NumPy, for one size")
    def strong_happiness(self, rng, large):
        case = Case(rng, 1001 * large)
        search = partial(public("strong_happiness"), tuple(case.y), tuple(case.n), 0.07)
        return search, partial(case.span, mean)


class ILuckQueries(_Sweep):
    @beside(GRID)
    def cdf(self, rng, large):
        case = Case(rng, 2001 * large)
        return partial(case.model.cdf, 0.2), case.on_grid(
            lambda n, a: special.betainc(a, n - a, 0.2)
        )

    @beside(GRID)
    def sf_poisson(self, rng, large):
        case = Case(rng, 2001 * large, "poisson")
        return partial(case.model.sf, 0.2), case.on_grid(lambda n, a: special.gammaincc(a, 0.2 * n))

    @beside(GRID)
    def cdf_normal(self, rng, large):
        case = Case(rng, 10_001 * large, Normal(1))
        return partial(case.model.cdf, 0.2), case.on_grid(
            lambda n, a: special.ndtr((0.2 * n - a) / np.sqrt(n))
        )

    @beside(GRID)
    def quantile_exponential(self, rng, large):
        case = Case(rng, 1001 * large, "exponential")
        return partial(case.model.quantile, 0.1), case.on_grid(
            lambda n, a: a / special.gammainccinv(n + 1, 0.1)
        )

    @beside(GRID)
    def credible_interval(self, rng, large):
        case = Case(rng, 1001 * large)
        return case.model.credible_interval, case.on_grid(beta_quantile(0.025))

    @beside(f"an equal-tailed end by {GRID}")
    def hdi_union(self, rng, large):
        case = Case(rng, 1001 * large)
        return case.model.hdi_union, case.on_grid(beta_quantile(0.025))

    @beside(CORNERS)
    def hdi_union_normal(self, rng, large):
        case = Case(rng, 100_001 * large, Normal(1))
        return case.model.hdi_union, lambda: [
            case.span(lambda n, a, z=z: a / n + z / np.sqrt(n))
            for z in special.ndtri([0.025, 0.975])
        ]

    @beside("NumPy on 2 edges x 8 strengths, without mixtures")
    def variance(self, rng, large):
        case = Case(rng, 10_001 * large)
        return case.model.variance, case.on_grid(lambda n, a: a * (n - a) / (n * n * (n + 1)))

    @beside(f"a DataFrame of {GRID}")
    def summary(self, rng, large):
        public("ILUCK.summary")
        case = Case(rng, 1001 * large)
        ends = case.on_grid(beta_quantile(0.025))
        return case.model.summary, lambda: pd.DataFrame(
            np.column_stack([*case.span(mean), *ends()])
        )

    @beside(GRID)
    def next_cdf(self, rng, large):
        case = Case(rng, 2001 * large, "poisson")
        return lambda: case.model.predict(7.5).cdf(2), case.on_grid(
            lambda n, a: special.betainc(a, 3, n / (n + 7.5))
        )

    @beside(CORNERS)
    def next_sf(self, rng, large):
        case = Case(rng, 101 * large)
        return partial(case.model.predict(31).sf, 9), partial(
            case.span, lambda n, a: stats.betabinom.sf(9, 31, a, n - a)
        )

    @beside(GRID)
    def next_quantile(self, rng, large):
        public("iluck_results.NextSample.quantile")
        case = Case(rng, 1001 * large, "exponential")
        return partial(case.model.predict(3).quantile, 0.1), case.on_grid(
            lambda n, a: a / (1 / special.betaincinv(3, n + 1, 0.1) - 1)
        )

    @beside(GRID)
    def next_interval(self, rng, large):
        public("iluck_results.NextSample.interval")
        case = Case(rng, 501 * large, "poisson")
        return case.model.predict(70).interval, case.on_grid(
            lambda n, a: stats.nbinom.ppf(0.975, a, n / (n + 70))
        )


class ILuckFamilies(_Sweep):
    @beside("the frozen SciPy distribution")
    def distribution(self, rng, large):
        n = rng.uniform(1, 9, 100_001 if large else None)
        return partial(families.Poisson().distribution, n, 0.3), lambda: stats.gamma(
            n * 0.3, scale=1 / n
        )

    @beside("the frozen SciPy distribution")
    def predictive(self, rng, large):
        n = rng.uniform(1, 9, 100_001 if large else None)
        return partial(families.Bernoulli().predictive, 7, n, 0.3), lambda: stats.betabinom(
            7, n * 0.3, n * 0.7
        )

    @beside("the same checks in NumPy")
    def statistic(self, rng, large):
        data = rng.poisson(0.3, 1_000_001 if large else 21).astype(float)
        return partial(
            families.Poisson().statistic, data
        ), lambda: data.min() >= 0 and (data == np.floor(data)).all()

    @beside("the same checks in NumPy")
    def check(self, rng, large):
        tau, size = rng.random((2, 1_000_001 if large else 21))
        return partial(
            families.Poisson().check, tau, size
        ), lambda: tau.min() >= 0 and not ((size == 0) & (tau != 0)).any()

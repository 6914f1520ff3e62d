import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from idmfast import IBM, IDM, ImpreciseMean, ImpreciseSurvival, compare, probability_best

MEASURES = ["difference", "ratio", "odds-ratio"]
ARMS = [
    ((30, 200), (15, 210)),
    ((1, 5), (4, 6)),
    ((3, 50), (52_000, 1_000_000)),
    ((2_000_100, 5_000_000), (1_999_000, 5_000_000)),
    ((48, 50), (997, 1000)),
    ((2, 1_000_000), (7, 3_000_000)),
]


def measured(measure, x, y):
    if measure == "odds-ratio":
        return x / (1 - x) * (1 - y) / y
    return x - y if measure == "difference" else x / y


def image(measure, y, u):
    """The value of the first at which the measure is u."""
    if measure == "odds-ratio":
        return u * y / (1 - y + u * y)
    return y + u if measure == "difference" else y * u


def beta_cdf(first, second, measure, u):
    """By SciPy's quadrature over the second's quantiles, cut at those of the first."""
    back = -u if measure == "difference" else 1 / u
    levels = special.ndtr(np.arange(-7, 8))
    marks = np.clip(image(measure, special.betaincinv(*first, levels), back), 0, 1)
    cuts = np.unique(np.r_[0, 1, levels, special.betainc(*second, marks)].round(13))

    def height(q):
        x = image(measure, special.betaincinv(*second, q), u)
        return special.betainc(*first, min(max(x, 0), 1))

    pieces = itertools.pairwise(cuts)
    return sum(integrate.quad(height, *x, epsabs=1e-11, full_output=1)[0] for x in pieces)


def extremes(successes, trials, s=2):
    return (successes, trials - successes + s), (successes + s, trials - successes)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("a", "b"), ARMS)
def test_chances_against_quadrature(a, b, measure):
    found = compare(IBM(a[0], trials=a[1]), IBM(b[0], trials=b[1]), measure)
    (a_low, a_high), (b_low, b_high) = extremes(*a), extremes(*b)
    low, high = found.credible_interval()
    assert beta_cdf(a_low, b_high, measure, low) == pytest.approx(0.025, abs=1e-8)
    assert beta_cdf(a_high, b_low, measure, high) == pytest.approx(0.975, abs=1e-8)
    u = found.quantile(0.4).lower
    expected = beta_cdf(a_high, b_low, measure, u), 0.4
    assert tuple(found.cdf(u)) == pytest.approx(expected, abs=1e-8)
    assert tuple(found.sf(u)) == pytest.approx((0.6, 1 - expected[0]), abs=1e-8)


@pytest.mark.parametrize("measure", MEASURES)
def test_quantiles_invert_the_tails_at_every_scale(measure):
    rng = np.random.default_rng(0)
    trials = np.exp(rng.uniform(1, 16, (2, 150))).round()
    successes = rng.binomial(trials.astype(int), rng.beta(0.4, 0.4, trials.shape))
    arms = np.clip(successes, 1, trials - 1)
    s, q = rng.choice([0.1, 1, 2], 150), rng.choice([1e-7, 0.005, 0.3, 0.5, 0.975], 150)
    found = compare(*(IBM(arms[i], trials=trials[i], s=s) for i in (0, 1)), measure)
    low, high = found.quantile(q)
    assert found.cdf(low).upper == pytest.approx(q, abs=1e-8)
    assert found.cdf(high).lower == pytest.approx(q, abs=1e-8)


@pytest.mark.parametrize(
    ("a", "b", "measure", "q"),
    [
        ((1.04, 1341), (4379, 63029), "difference", 0.999),
        ((222, 4924), (1.48, 555), "difference", 0.001),
        ((4875, 3765), (153, 1.49), "ratio", 0.999),
        ((168, 1.07), (894, 48), "ratio", 0.001),
    ],
)
def test_quantiles_of_a_skewed_chance_beside_a_narrow_one(a, b, measure, q):
    models = (IBM(x, failures=y, s=1e-12) for x, y in (a, b))
    found = compare(*models, measure).quantile(q).lower
    assert beta_cdf(a, b, measure, found) == pytest.approx(q, abs=1e-8)


def test_zero_counts_give_point_masses_and_infinite_ratios():
    none, some, every = IBM(0, trials=20), IBM(5, trials=20), IBM(20, trials=20)
    assert compare(some, none, "ratio").credible_interval().upper == np.inf
    assert compare(none, some, "ratio").credible_interval().lower == 0
    assert tuple(compare(none, none, "ratio").credible_interval()) == (0, np.inf)
    assert tuple(compare(none, none, "ratio").cdf(1)) == (0, 1)
    assert tuple(compare(every, every, "odds-ratio").credible_interval()) == (0, np.inf)
    assert compare(every, none).credible_interval().upper == 1
    assert compare(some, none).quantile(0.9).upper == pytest.approx(stats.beta(7, 15).ppf(0.9))
    assert compare(every, some, "ratio").cdf(3).lower == pytest.approx(stats.beta(5, 17).sf(1 / 3))
    assert tuple(compare(IBM(0, trials=0), some).sf(0)) == (0, 1)


def test_greater_is_a_tail_of_the_difference():
    a, b = IBM([3, 30], trials=50), IBM(9, trials=40)
    assert a.greater(b, 0.1) == compare(a, b).sf(0.1)


@pytest.mark.parametrize("measure", MEASURES)
def test_intervals_cover_at_s_of_one(measure):
    """Summed over every outcome, so the coverage is exact."""
    x, y = np.arange(13)[:, None], np.arange(9)
    low, high = compare(IBM(x, trials=12, s=1), IBM(y, trials=8, s=1), measure).credible_interval()
    for p, q in itertools.product([0.02, 0.2, 0.5, 0.7, 0.95], repeat=2):
        chances, truth = (
            stats.binom.pmf(x, 12, p) * stats.binom.pmf(y, 8, q),
            measured(measure, p, q),
        )
        assert chances[(low <= truth) & (truth <= high)].sum() >= 0.95


def mean_draws(rng, sample, edge, size):
    return rng.dirichlet(np.r_[np.ones(len(sample)), 2], size) @ np.r_[sample, edge]


@pytest.mark.parametrize("measure", ["difference", "ratio"])
def test_means_against_sampling(measure):
    rng = np.random.default_rng(1)
    a, b = rng.gamma(3, 5, 25), rng.gamma(2, 5, 9)
    found = compare(ImpreciseMean(a, support=(0, 80)), ImpreciseMean(b, support=(1, 60)), measure)
    least = measured(measure, mean_draws(rng, a, 0, 200_000), mean_draws(rng, b, 60, 200_000))
    greatest = measured(measure, mean_draws(rng, a, 80, 200_000), mean_draws(rng, b, 1, 200_000))
    for q in (0.025, 0.5, 0.9):
        low, high = found.quantile(q)
        assert [np.mean(least <= low), np.mean(greatest <= high)] == pytest.approx([q, q], abs=4e-3)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("a", "b"), [*ARMS[:2], ((0, 9), (3, 8)), ((29_900, 30_000), (1990, 2000))]
)
def test_every_kind_of_quantity_agrees_on_a_proportion(a, b, measure):
    def kinds(successes, trials):
        values = np.arange(trials) < successes
        yield IBM(successes, trials=trials)
        yield ImpreciseMean(values * 1.0, support=(0, 1))
        times = np.where(values, 2, np.linspace(0.1, 0.9, trials))
        yield ImpreciseSurvival(times, np.ones(trials)).at(1)

    exact = compare(next(kinds(*a)), next(kinds(*b)), measure)
    u = exact.quantile(0.6).upper
    for first, second in itertools.product(kinds(*a), kinds(*b)):
        assert tuple(compare(first, second, measure).cdf(u)) == pytest.approx(
            tuple(exact.cdf(u)), abs=1e-6
        )


def survival_draws(rng, times, observed, t, size):
    """The least and the greatest chance of outliving t, at s = 2, as products of Betas."""
    deaths = np.sort(times[observed & (times <= t)])
    at_risk = (times >= deaths[:, None]).sum(-1)
    greatest = rng.beta(at_risk + 1, 1, (size, len(deaths))).prod(-1)
    return greatest * rng.beta((times > t).sum(), 2, size), greatest


def test_censored_survival_against_sampling():
    rng = np.random.default_rng(2)
    arms = [(rng.exponential(scale, 30), rng.random(30) < 0.7) for scale in (9, 5)]
    chances = [ImpreciseSurvival(*arm).at(4) for arm in arms]
    draws = [survival_draws(rng, *arm, 4, 200_000) for arm in arms]
    low, high = chances[0].quantile(0.1)
    assert [np.mean(draws[0][0] <= low), np.mean(draws[0][1] <= high)] == pytest.approx(
        [0.1, 0.1], abs=3e-3
    )
    expected = np.mean(draws[0][0] - draws[1][1] > 0.1), np.mean(draws[0][1] - draws[1][0] > 0.1)
    assert tuple(compare(*chances).sf(0.1)) == pytest.approx(expected, abs=4e-3)


def test_a_survival_chance_keeps_groups_and_agrees_with_the_band():
    model = ImpreciseSurvival([1, 2, 3, 4, 5, 6], [1, 0, 1, 1, 1, 0], by=list("uvuvuv"))
    chance = model.at(4.5)
    assert chance.credible_interval() == model.credible_band(4.5)
    assert chance.group("v").cdf(0.5) == model.group("v").at(4.5).cdf(0.5)
    assert chance.summary()["group"].tolist() == ["u", "v"]
    assert tuple(model.group("u").at(-1).cdf(0.99)) == (0, 0)


def test_batches_match_by_label():
    a, b = IBM({"x": 3, "y": 9}, trials=20), IBM(pd.Series({"y": 1, "x": 12}), trials=30)
    found = compare(a, b, "ratio")
    alone = compare(IBM(9, trials=20), IBM(1, trials=30), "ratio").credible_interval()
    assert found.groups == ("x", "y")
    assert found.group("y").credible_interval() == found.credible_interval()[1] == alone
    table = found.summary().set_index("group")
    assert table.loc["y", "greater_lower"] == pytest.approx(a.greater(b)[1].lower)
    with pytest.raises((KeyError, ValueError), match=r"'y'|'z'"):
        compare(a, IBM({"x": 1, "z": 1}, trials=3))


def test_what_cannot_be_compared_says_why():
    chance, signed = IBM(1, trials=3), ImpreciseMean([1], support=(-1, 5))
    with pytest.raises(ValueError, match="cannot be negative, but b runs from -1"):
        compare(chance, signed, "ratio")
    with pytest.raises(ValueError, match="needs chances"):
        compare(ImpreciseMean([1], support=(0, 5)), chance, "odds-ratio")
    with pytest.raises(ValueError, match="measure"):
        compare(chance, chance, "risk")
    with pytest.raises(TypeError, match="IBM"):
        compare(IDM([1, 2]), chance)
    with pytest.raises(ValueError, match="batch of rivals"):
        probability_best(chance)


def chance_of_best(own, rivals):
    cuts = [special.betaincinv(*x, special.ndtr(np.arange(-7, 8, 2))) for x in (own, *rivals)]

    def height(x):
        return stats.beta.pdf(x, *own) * np.prod([special.betainc(*r, x) for r in rivals], axis=0)

    pieces = itertools.pairwise(np.unique([0, 1, *np.concatenate(cuts)]))
    return sum(integrate.fixed_quad(height, *x, n=60)[0] for x in pieces)


@pytest.mark.parametrize(
    "arms",
    [
        [(30, 200), (22, 190), (15, 210)],
        [(1, 3), (2, 4), (50, 100), (7, 9)],
        [(50_000, 1_000_000), (150_200, 3_000_000), (3, 60)],
    ],
)
def test_the_best_against_quadrature(arms):
    successes, trials = np.transpose(arms)
    found = probability_best(IBM(successes, trials=trials))
    ends = [extremes(*arm) for arm in arms]
    for i, side in itertools.product(range(len(arms)), (0, 1)):
        rivals = [x[1 - side] for j, x in enumerate(ends) if j != i]
        expected = chance_of_best(ends[i][side], rivals)
        assert tuple(found)[side][i] == pytest.approx(expected, abs=1e-8)


def test_the_best_of_two_is_the_greater_and_batches_go_by_row():
    counts = np.array([[3, 9], [0, 4], [0, 0], [20, 20], [20, 1]])
    found = probability_best(IBM(counts, trials=20))
    expected = IBM(counts[:, 0], trials=20).greater(IBM(counts[:, 1], trials=20))
    assert found.lower[:, 0] == pytest.approx(expected.lower, abs=1e-8)
    assert found.upper[:, 0] == pytest.approx(expected.upper, abs=1e-8)
    assert tuple(probability_best(IBM([3], trials=5))[0]) == (1, 1)


def test_the_best_mean_against_sampling():
    rng = np.random.default_rng(3)
    samples = rng.uniform(0, 10, (3, 40)) * [[1], [0.9], [0.8]]
    model = ImpreciseMean(samples.ravel(), support=(0, 10), by=np.repeat(list("abc"), 40))
    least, greatest = ([mean_draws(rng, x, edge, 100_000) for x in samples] for edge in (0, 10))
    expected = (
        np.mean(least[1] > np.maximum(greatest[0], greatest[2])),
        np.mean(greatest[1] > np.maximum(least[0], least[2])),
    )
    assert tuple(probability_best(model)[1]) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_the_best_of_many_narrow_rivals(order):
    """The last 23 arms may have more than 27% successes, and no rival need have 10%."""
    arms = IBM(1e5, failures=9e5, s=np.round(1e6 * np.arange(1, 31) / 30)[order])
    lower, upper = probability_best(arms)
    assert upper == pytest.approx(1, abs=1e-8)
    assert lower == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("s", [1, 0.1, 1e-3, 1e-9])
def test_the_best_mean_keeps_the_mass_at_a_members_edge(s):
    """With s on 5 the first is at least 4, and with s on 1 the others are at most that."""
    means = ImpreciseMean([4, 4, 2], support=(1, 5), s=s, by=list("abc"), weights=[20] * 3)
    lower, upper = probability_best(means)
    assert upper[:2] == pytest.approx(1, abs=1e-6)
    assert lower[:2] == pytest.approx(0, abs=1e-6)


def test_a_mean_with_steps_at_its_values():
    """By Gauss-Jacobi quadrature of the least member."""
    mean = ImpreciseMean([0.25, 0.85], support=(0, 1), s=0.1)
    found = compare(IBM(3, failures=2, s=0.1), mean, "ratio").sf(0.1)
    assert found.lower == pytest.approx(0.9989991207317929, abs=1e-7)


@pytest.mark.parametrize("s", [0.1, 1e-3, 1e-8])
@pytest.mark.parametrize(("measure", "u"), [("difference", 0.25), ("ratio", 2), ("odds-ratio", 3)])
def test_means_that_crowd_at_one_value_each(s, measure, u):
    """The least member of the measure is below u for sure, and the greatest above it."""
    a, b = (ImpreciseMean([value] * 5, support=(0, 1), s=s) for value in (0.5, 0.25))
    found = compare(a, b, measure)
    assert tuple(found.cdf(u)) == pytest.approx((0, 1), abs=1e-6)
    assert found.quantile([0.01, 0.5, 0.99]).contains(u).all()


def test_a_climb_too_steep_for_doubles_counts_outwards():
    """Both means are symmetric about 3, so either is the greater with probability 1/2."""
    means = IDM([[0.001, 9, 0.001]] * 2, 1e-12).mean_of([1, 3, 5])
    for found in compare(means[0], means[1]).sf(0), probability_best(means)[0]:
        assert found.contains(0.5)
    narrow = compare(means[0], IBM(3, trials=4)).sf(2.5)
    assert narrow.width > 0.1 and compare(means[0], means[1]).sf(0.5).width < 1e-5


@pytest.mark.parametrize("s", [1e-3, 1e-6, 0.03])
@pytest.mark.parametrize("successes", [0, 100])
def test_the_median_difference_of_equal_models_holds_zero(successes, s):
    same = IBM(successes, trials=100, s=s)
    assert compare(same, same).quantile(0.5).contains(0)
    assert compare(same, same, "ratio").quantile(0.5).contains(1)

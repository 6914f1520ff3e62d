import math
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from idmfast import Interval, rank_sum, signed_rank, threads

each_test = pytest.mark.parametrize("test", [signed_rank, rank_sum])
SCALE = ["none", "some", "marked"]


def step(x):
    return Fraction(int(x > 0) + int(x >= 0), 2)


def wins(test, a, b, margin):
    a, b, margin = ([Fraction(str(x)) for x in side] for side in (a, b, [margin]))
    if test is rank_sum:
        return np.array([[step(x - y - margin[0]) for y in b] for x in a])
    gains = [x - y - margin[0] for x, y in zip(a, b, strict=True)]
    return np.array([[step(x + y) for y in gains] for x in gains])


def exact(test, a, b, margin=0, s=2, s_b=2):
    table = wins(test, a, b, margin)
    n, m = table.shape
    if test is rank_sum:
        won, known, whole = table.sum(), n * m, (n + s) * (m + s_b)
    else:
        won, known, whole = table.sum() + table.trace(), n * (n + 1), (n + s) * (n + s + 1)
    return pytest.approx([float(won / whole), float(1 - (known - won) / whole)], abs=1e-14)


@each_test
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (10, 0), (100, 90), (1, 2**62), (1, 10**400)])
def test_the_expectation_against_fractions(test, unit, offset):
    rng = np.random.default_rng(0)
    for size in range(1, 25):
        a, b = rng.integers(-15, 15, (2, size)).tolist()
        a, b = ([x + offset if unit == 1 else (x + offset) / unit for x in y] for y in (a, b))
        margin = int(rng.integers(-4, 5)) / (2 * unit)
        assert list(test(a, b, margin=margin).expectation()) == exact(test, a, b, margin)


@each_test
@pytest.mark.parametrize("margin", [0, 1, 1e-20])
def test_the_unit_and_the_type_change_nothing(test, margin):
    a, b = np.random.default_rng(1).integers(20, 57, (2, 60))
    expected = test(a, b, margin=margin).expectation()
    assert list(expected) == exact(test, a, b, margin)
    assert test(a.astype("u1"), b.astype("u1"), margin=margin).expectation() == expected
    if margin != 1e-20:
        for x, y in ("f8", "f8"), ("f4", "f4"), ("f4", "f8"):
            found = test((a / 57).astype(x), (b / 57).astype(y), margin=margin / 57)
            assert found.expectation() == expected


@each_test
@pytest.mark.parametrize("s", [0.05, 1, 3.5])
@pytest.mark.parametrize("values", [3, 1000])
def test_the_draws_against_the_quadratic_form(test, s, values):
    rng = np.random.default_rng(2)
    a, b = rng.integers(0, values, (2, 40))
    v, w = rng.dirichlet([s] + [1] * 40, (2, 40_000))
    v = w if test is signed_rank else v
    least = ((v[:, 1:] @ wins(test, a, b, 0).astype(float)) * w[:, 1:]).sum(1)
    members = np.array([least, least + v[:, 0] + w[:, 0] - v[:, 0] * w[:, 0]])
    found = test(a, b, s=s, draws=40_000, rng=3)
    for q in 0.02, 0.3, 0.5, 0.9:
        u = np.quantile(least, q)
        for estimate, truth in [
            (found.sf(u), (members > u).mean(1)),
            (found.cdf(u), (members <= u).mean(1)[::-1]),
            (found.quantile(q), np.quantile(members, q, axis=1)),
        ]:
            assert estimate.inner == estimate.outer and estimate.stderr < 0.005
            assert list(estimate.outer) == pytest.approx(truth, abs=5 * estimate.stderr)


@pytest.mark.parametrize("n", [1, 8, 9, 300])
@pytest.mark.parametrize("s", [0.3, 2])
def test_a_sweep_is_the_square_of_a_beta(n, s):
    u = stats.beta(n, s).ppf([0.0005, 0.01, 0.2, 0.5, 0.8, 0.95])
    found = signed_rank(np.ones(n), np.zeros(n), s=s, draws=400_000, rng=4).sf(u**2)
    assert (np.abs(found.lower - stats.beta(n, s).sf(u)) < 4 * found.stderr).all()


@each_test
@pytest.mark.parametrize("prior", [-9.5, 0, 0.5, 2])
def test_a_precise_prior_lies_within(test, prior):
    rng = np.random.default_rng(5)
    a, b = rng.integers(0, 6, (2, 12))
    v, w = rng.dirichlet([1] * 12 + [2], (2, 20_000))
    table = wins(test, [*a, prior], [*b, 0], 0).astype(float)
    precise = (((w if test is signed_rank else v) @ table) * w).sum(1)
    found = test(a, b, rng=0)
    assert found.expectation().lower - 0.005 < precise.mean() < found.expectation().upper + 0.005
    assert found.sf(0.5).lower - 0.02 < (precise > 0.5).mean() < found.sf(0.5).upper + 0.02


@pytest.mark.parametrize(("draws", "level"), [(50, 0.95), (1000, 0.95), (2000, 0.5)])
def test_the_error_of_a_quantile_is_honest(draws, level):
    truth = stats.beta(5, 2).ppf((1 - level) / 2) ** 2
    tests = (signed_rank([1] * 5, [0] * 5, draws=draws, rng=seed) for seed in range(150))
    found = [x.credible_interval(level=level) for x in tests]
    ratios = np.array([(x.lower - truth) / x.stderr for x in found])
    assert np.sqrt(np.mean(ratios**2)) < 1.1 and np.abs(ratios).max() < 4
    assert draws == 50 or ratios.std() > 0.5


@each_test
@pytest.mark.parametrize("s", [5e-324, 1e-300, 1e-6, 0.01, 2])
def test_the_prior_decides_a_tie_however_weak(test, s):
    assert test([3] * 7, [3] * 7, s=s, rng=0).sf(0.5).outer == Interval(0, 1)
    assert test([0, 1], [5, 7], s=s, rng=0).sf(0).outer == Interval(0, 1)
    empty = test([], [], s=s, rng=0)
    assert empty.expectation() == empty.credible_interval().outer == Interval(0, 1)
    assert empty.sf(0.5).stderr == empty.quantile(0).stderr == 0


def test_missing_values_add_to_s_and_integers_stay_exact():
    a, b = [2**60 + 1, None, 2**60 + 5, 2**60], [2**60, 2**60, 2**60 + 7, 2**60]
    known = [a[0], *a[2:]]
    floats = [math.nan if x is None else x for x in a]
    masked = np.ma.array([x or 0 for x in a], mask=[0, 1, 0, 0])
    for held in a, floats, masked, pd.array(a, "Int64"), pl.Series(a), pa.array(a):
        assert list(rank_sum(held, b).expectation()) == exact(rank_sum, known, b, s=3)
        paired = exact(signed_rank, known, [b[0], *b[2:]], s=3)
        assert list(signed_rank(held, b).expectation()) == paired


@each_test
@pytest.mark.parametrize("margin", [0, 0.5])
@pytest.mark.parametrize("large", [3, 1e308])
def test_infinities(test, margin, large):
    def ends(top):
        return test([top, 0, top, 1, -top, 2], [0, top, top, 0.5, 0, 0]).expectation()

    assert ends(math.inf) == ends(1000)
    found = test([math.inf, large], [-large, -large], margin=margin)
    assert found.expectation() == test([9, 8], [0, 0]).expectation()


@each_test
def test_a_batch_is_matched_by_label(test, monkeypatch):
    rng = np.random.default_rng(6)
    a, b = (pd.DataFrame(rng.normal(size=(9, 3)), columns=list("xyz")) for _ in "ab")
    a.iloc[2, 1] = np.nan
    s, margin = {"z": 1, "y": 2, "x": 3}, {"y": 0, "x": 0.1, "z": -1}
    options = {"draws": 500, "rng": 0}

    def answers(found):
        return found.expectation(), found.sf(0.4).outer, found.credible_interval().outer

    for first, second in [
        (a, b.iloc[::-1, ::-1]),
        (pl.DataFrame(a.to_dict("list")), pa.table(b.iloc[:, ::-1].to_dict("list"))),
        (dict(a.items()), dict(b.iloc[::-1].items())),
    ]:
        found = test(first, second, s=s, margin=margin, **options)
        assert found.groups == ("x", "y", "z") and found.quantile([0.1, 0.9]).lower.shape == (2, 3)
        for i, key in enumerate("xyz"):
            single = answers(test(a[key], b[key], s=s[key], margin=margin[key], **options))
            assert answers(found.group(key)) == single == tuple(x[i] for x in answers(found))
    expected = answers(test(a, b["x"], **options))
    monkeypatch.setattr("idmfast.ranks.KEPT_VALUES", 0)
    monkeypatch.setattr("idmfast._queries.sampled.SORTED_VALUES", 1500)
    assert answers(test(a, b["x"], **options)) == expected
    assert np.array_equal(test(a.to_numpy().T, b["x"]).expectation(), expected[0])


def test_mappings_pair_by_key():
    expected = signed_rank([1, 5, 3], [2, 1, 3]).expectation()
    a, b = {"u": 1, "v": 5, "w": 3}, {"w": 3, "u": 2, "v": 1}
    for x, y in (a, b), (pd.Series(a), b), (a, pd.Series(b)):
        assert signed_rank(x, y).expectation() == expected


def test_ordered_categories():
    a, b = ["marked", None, "marked", "some"], ["none", "some"]
    held = pd.Categorical(a, SCALE, ordered=True)
    for x in held, pd.Series(held), pl.Series(a, dtype=pl.Enum(SCALE)), pa.array(held):
        for y in b, pd.Categorical(b, SCALE[:2], ordered=True):
            assert list(rank_sum(x, y).expectation()) == exact(rank_sum, [2, 2, 1], [0, 1], s=3)


@each_test
def test_threads_change_nothing(test):
    def answer(count, seed):
        with threads(count):
            return test(*np.random.default_rng(0).random((2, 300)), rng=seed).quantile(0.3)

    assert answer(1, 0) == answer(3, 0) != answer(1, 1)


ORDERED = pd.Categorical(SCALE, SCALE, ordered=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signed_rank([1, 2], [1]), "not paired"),
        (lambda: signed_rank(pd.Series([1], ["u"]), pd.Series([1], ["v"])), "different pandas"),
        (lambda: signed_rank({"u": 1}, [1]), "b has no labels"),
        (lambda: signed_rank(ORDERED, ORDERED), "no differences"),
        (lambda: rank_sum({"u": [1]}, {"v": [1]}), "no entry for 'v'"),
        (lambda: rank_sum(pd.DataFrame(np.eye(2)), np.eye(2)), "its rows or its columns"),
        (lambda: rank_sum(SCALE, SCALE), "ordered Categorical"),
        (lambda: rank_sum(ORDERED, ["lots"]), "'lots' at position 0"),
        (lambda: rank_sum(ORDERED, ORDERED.reorder_categories(SCALE[::-1])), "the same ordered"),
        (lambda: rank_sum(ORDERED, ORDERED, margin=1), "no distances"),
        (lambda: rank_sum(1, [1]), "a must be a sequence"),
        (lambda: rank_sum([1], [1], s=0), "s must be positive"),
        (lambda: rank_sum([1], [1], margin=math.nan), "margin must be finite"),
        (lambda: rank_sum({"u": [1]}, [1], s=[1]), "one value for each group"),
        (lambda: rank_sum(np.eye(2), [1], s={"u": 1, "v": 2}), "s has no entry for 0"),
        (lambda: rank_sum([1], [1], draws=10**12), "limit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()

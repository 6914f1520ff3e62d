"""The shortcuts that large samples take, against the long way."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from references import assert_close

from idmfast import IDM, CoarseIDM, ImpreciseMean, ImpreciseQuantile

SAMPLES = {
    "even": lambda rng, size: rng.random(size),
    "skewed": lambda rng, size: rng.lognormal(0, 2, size),
    "far from zero": lambda rng, size: 1e9 + rng.normal(size=size),
    "clustered": lambda rng, size: rng.integers(0, 5, size) + 1e-5 * rng.random(size),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("weight", [0.01, 1, 3000])
def test_condensed_values_give_the_same_tails(rng, kind, weight):
    """Values that do not ascend are not condensed."""
    values, counts = np.sort(SAMPLES[kind](rng, 2500)), weight * rng.lognormal(size=2500)
    condensed, whole = (IDM(counts[::by], 1.5).mean_of(values[::by]) for by in (1, -1))
    mean = np.average(values, weights=counts)
    u = mean + np.sqrt(counts @ (values - mean) ** 2) / counts.sum() * np.array([-9, -1, 0.3, 12])
    assert_close(condensed.cdf(u), whole.cdf(u), rtol=1e-9)
    assert_close(condensed.sf(u), whole.sf(u), rtol=1e-9)


@pytest.mark.parametrize("size", [0, 7, 8, 203])
@pytest.mark.parametrize("by", [None, "one group"])
@pytest.mark.parametrize(("weighted", "absent"), [(False, 0), (False, 0.2), (True, 0.2)])
def test_the_expectation_of_a_sample_against_fractions(rng, size, by, weighted, absent):
    sample = np.where(rng.random(size) < absent, np.nan, rng.uniform(-3, 5, size))
    weights = rng.integers(0, 9, size) if weighted else np.ones(size, int)
    if by and not size:
        return
    model = ImpreciseMean(
        sample,
        support=(-3, 5),
        s=0.5,
        by=by and [by] * size,
        weights=weights if weighted else None,
    )
    expected = [
        float(
            (
                sum(
                    Fraction(x) * int(w)
                    for x, w in zip(np.nan_to_num(sample, nan=end), weights, strict=True)
                )
                + Fraction(end, 2)
            )
            / (int(weights.sum()) + Fraction(1, 2))
        )
        for end in (-3, 5)
    ]
    assert_close(np.ravel(model.expectation()), expected, rtol=1e-15)
    assert pickle.loads(pickle.dumps(model)).expectation() == model.expectation()


def test_a_mean_keeps_its_own_sample():
    arrays = np.array([1.0, 2, 4]), np.array([0.0, 5]), np.array([1.0, 2, 3]), np.array([0, 1, 1])
    first, second = (
        ImpreciseMean(arrays[0], support=arrays[1], weights=arrays[2], by=arrays[3]) for _ in "ab"
    )
    expected = first.credible_interval()
    for array in arrays:
        array[:] = 0
    assert second.credible_interval() == expected


def test_tiny_weights_and_values_keep_their_product():
    model = ImpreciseMean([1e-200], support=(0, 2e-200), s=1e-200, weights=[1e-200])
    assert_close(model.expectation(), [0.5e-200, 1.5e-200])


def test_the_search_for_a_quantile_against_every_value(rng):
    sample, weights = rng.permutation(300), rng.lognormal(0, 2, 300)
    q, values = np.array([1e-9, 0.02, 0.5, 0.8, 0.999]), np.append(np.arange(300), np.inf)
    for p in (0.03, 0.5, 0.97):
        model = ImpreciseQuantile(sample, p, 0.5, support=(0, np.inf), weights=weights)
        first = [values[(end >= q[:, None]).argmax(1)] for end in model.cdf(values)]
        assert_close(model.quantile(q), first[::-1])


def test_equal_sets_merge_however_they_are_written(rng):
    rows = [rng.integers(0, 70, size).tolist() for size in rng.integers(1, 4, 400)] * 3
    kinds, weights = [list, set, frozenset, np.array, lambda x: x[::-1] * 2], rng.random(1200)
    written = [kinds[i % 5](row) for i, row in enumerate(rng.permutation(np.array(rows, object)))]
    model = CoarseIDM(written, 1, categories=range(70), weights=weights)
    sets, event = [set(map(int, row)) for row in written], set(range(0, 70, 3))
    inside, meeting = (
        weights @ [x <= event for x in sets],
        weights @ [bool(x & event) for x in sets],
    )
    assert_close(model.probability(event), np.array([inside, meeting + 1]) / (weights.sum() + 1))
    ((_, _, merged, _),) = model.__getstate__()["samples"]
    assert len(merged) == len(set(map(frozenset, sets)))


def test_a_tiny_support_times_a_tiny_weight_does_not_underflow():
    model = ImpreciseMean([], support=(-3e-300, 3e-300), s=1e-28)
    assert tuple(model.expectation()) == (-3e-300, 3e-300)

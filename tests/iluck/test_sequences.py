"""The claims of Walter's talk (2010), in exact fractions, and strong happiness by brute force."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from references import assert_close

from idmfast import ILUCK, strong_happiness
from idmfast.families import Normal


def updated(y, n, tau, size):
    corners = [(Fraction(a) * b + tau) / (a + size) for a in n for b in y]
    return min(corners), max(corners)


def courses(y, n, samples):
    """The direct and the rectangularized range after each sample."""
    boxed, total, seen = y, 0, 0
    for tau, size in samples:
        boxed = updated(boxed, [a + seen for a in n], tau, size)
        total, seen = total + tau, seen + size
        yield updated(y, n, total, seen), boxed


def distance(mean, y):
    return max(y[0] - mean, mean - y[1], Fraction(0))


def two_step_cases():
    ranges = itertools.combinations_with_replacement([Fraction(i, 5) for i in range(6)], 2)
    return itertools.product(ranges, [(1, 8), (2, 3)], range(6), range(4))


def test_two_steps():
    for y, n, first, second in two_step_cases():
        (middle, _), (direct, boxed) = exact = list(courses(y, n, [(first, 5), (second, 3)]))
        means = Fraction(first, 5), Fraction(second, 3)
        steps = list(zip(means, (y, middle), strict=True))
        equal = (
            all(low <= mean <= high for mean, (low, high) in steps)
            or all(mean >= high for mean, (_, high) in steps)
            or all(mean <= low for mean, (low, _) in steps)
        )
        assert boxed[0] <= direct[0] and direct[1] <= boxed[1]
        assert (direct == boxed) == equal
        conflicts = [distance(*step) for step in steps]
        weighted = 5 * conflicts[0] / (n[0] + 5) + 3 * conflicts[1] / (n[0] + 8)
        assert boxed[1] - boxed[0] == (n[1] * (y[1] - y[0]) + (n[1] - n[0]) * weighted) / (n[1] + 8)

        found = ILUCK("bernoulli", y=y, n=n).sequence([first, second], [5, 3])
        assert_close([found.direct, found.rectangularized], np.transpose(exact, (1, 2, 0)), 1e-15)
        assert_close(found.conflict, conflicts, atol=1e-15)
        assert found.conflict_on_the_way.tolist() == [False, not equal]


THREE_STEPS = {
    "A": [(1, 1), (0, 1), (1, 1)],
    "B": [(1, 1), (1, 1), (0, 1)],
    "C": [(0, 1), (1, 1), (1, 1)],
    "D": [(2, 3)],
    "A*": [(1, 2), (1, 1)],
    "B*": [(2, 2), (0, 1)],
    "A**": [(1, 1), (1, 2)],
    "C**": [(0, 1), (2, 2)],
}


def test_three_steps():
    prior = ILUCK("bernoulli", y=(0, 1), n=(1, 8))
    last = {
        name: list(courses((0, 1), (1, 8), steps))[-1][1] for name, steps in THREE_STEPS.items()
    }
    for name, steps in THREE_STEPS.items():
        found = prior.sequence(*zip(*steps, strict=True))
        assert_close(found.rectangularized[-1], last[name], rtol=1e-15)
        assert_close(found.direct[-1], last["D"], rtol=1e-15)
    width = {name: high - low for name, (low, high) in last.items()}
    assert width["A"] > width["B"] and width["A"] > width["C"]
    assert (last["A**"], last["C**"], last["B*"]) == (last["D"], last["C"], last["B"])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([1, 0, 1], [0.15824915824915825, 0.925]),
        ([1, 1, 0], [0.15, 0.9090909090909091]),
        ([0, 1, 1], [0.18181818181818182, 0.9444444444444444]),
    ],
)
def test_rectangularizing_by_hand(data, expected):
    boxed = direct = ILUCK("bernoulli", y=(0, 1), n=(1, 8))
    for x in data:
        boxed, direct = boxed.update([x]).rectangularize(), direct.update([x])
    assert_close(boxed.y, expected)
    assert_close(direct.y, [0.18181818181818182, 0.9090909090909091])


def test_a_sequence_continues_an_updated_model(rng):
    data = rng.integers(0, 9, 40).tolist()
    exact = list(courses((2, 3), (1, 8), [(70, 10), *((x, 1) for x in data)]))[1:]
    found = ILUCK("poisson", y=(2, 3), n=(1, 8)).update_statistic(70, 10).sequence(data, 1)
    assert_close([found.direct, found.rectangularized], np.transpose(exact, (1, 2, 0)), 1e-14)


def test_rounding_raises_no_flag():
    assert (
        not ILUCK(Normal(1), y=(0.1, 0.7), n=(1, 8))
        .sequence(np.full(10**5, 0.3), 1)
        .conflict_on_the_way.any()
    )
    assert (
        not ILUCK("bernoulli", y=(0.1, 0.7), n=3)
        .sequence([0, 1] * 999, 1)
        .conflict_on_the_way.any()
    )


def test_batches_and_categories_in_a_frame():
    prior = ILUCK("multinomial", y=(0, [1, 1, 1]), n=(1, [4, 8]))
    found = prior.sequence([[1, 0, 0], [0, 2, 0]], [1, 2])
    assert found.direct[:, 1] == prior.update_statistic([1, 2, 0], 3).y
    row = found.to_frame().iloc[10]
    assert row[["group", "step", "category", "direct_lower"]].tolist() == [1, 2, 1, 2 / 11]
    assert ILUCK(Normal(1), y=0, n=1).sequence([], 1).to_frame().empty


def worst_by_force(y, n, tau, size, rectangularize, longest=150):
    """Over every next sample, for arrays of first samples."""

    def ranges(y, n, tau, size):
        corners = [(a * b + tau) / (a + size) for a in n for b in y]
        return np.min(corners, 0), np.max(corners, 0)

    m, k = np.tril_indices(longest)
    tau = np.asarray(tau)[..., None]
    if rectangularize:
        low, high = ranges(ranges(y, n, tau, size), np.add(n, size), k, m)
    else:
        low, high = ranges(y, n, tau + k, size + m)
    return (high - low).max(-1)


@pytest.mark.parametrize("rectangularize", [True, False])
def test_worst_width_against_every_next_sample(rng, rectangularize):
    for _ in range(60):
        y, n = np.sort(rng.integers(0, 11, 2)) / 10, np.sort(rng.uniform(0.2, 25, 2))
        size = rng.choice([0, 2, 15])
        tau = rng.integers(size + 1)
        model = ILUCK("bernoulli", y=tuple(y), n=tuple(n)).update_statistic(tau, size)
        worst = model.worst_width(rectangularize=rectangularize)
        assert_close(worst.width, worst_by_force(y, n, tau, size, rectangularize), atol=1e-15)
        start = model.rectangularize() if rectangularize else model
        assert_close(start.update_statistic(worst.tau, worst.size).y.width, worst.width, atol=1e-15)


def test_worst_width_of_an_event():
    model = ILUCK("multinomial", y=([0.2, 0.1, 0.3], 0.5), n=(1, 9)).update_statistic([4, 0, 1], 5)
    pooled = ILUCK("bernoulli", y=(0.5, 0.7), n=(1, 9)).update_statistic(4, 5)
    assert_close(model.worst_width([0, 1]), pooled.worst_width())
    assert_close(model.worst_width().width[2], pooled.worst_width().width)
    assert model.worst_width([0, 1, 2]).width == 0
    with pytest.raises(ValueError, match="unbounded"):
        ILUCK("poisson", y=1, n=1).worst_width()


@pytest.mark.parametrize(
    ("y", "n", "threshold", "boxed", "exact"),
    [
        ((0.7, 0.8), (1, 8), 0.1, 49, 48),
        ((0, 1), (1, 8), 0.1, 72, 72),
        ((0.5, 0.5), (2, 10), 0.2, 11, 0),
    ],
)
def test_worked_sizes(y, n, threshold, boxed, exact):
    assert strong_happiness(y, n, threshold) == boxed
    assert strong_happiness(y, n, threshold, rectangularize=False) == exact


@pytest.mark.parametrize("rectangularize", [True, False])
def test_strong_happiness_against_both_samples(rng, rectangularize):
    for _ in range(8):
        y, n = np.sort(rng.integers(3, 8, 2)) / 10, np.sort(rng.uniform(0.5, 8, 2))
        widths = np.array(
            [worst_by_force(y, n, np.arange(k + 1), k, rectangularize, 60).max() for k in range(40)]
        )
        thresholds = np.concatenate([widths[:20] * (1 + 1e-13), widths[:20] * (1 - 1e-9)])
        thresholds = thresholds[thresholds > widths[25:].max()]
        expected = [np.flatnonzero(widths > x).max(initial=-1) + 1 for x in thresholds]
        assert (
            strong_happiness(tuple(y), tuple(n), thresholds, rectangularize=rectangularize).tolist()
            == expected
        )


def test_sizes_in_the_millions():
    assert strong_happiness((0, 1), (1, 8), 1e-6) == 8_000_000 - 8
    size = strong_happiness((0.7, 0.8), (1, 8), 1e-6)
    widths = (
        ILUCK("bernoulli", y=(0.7, 0.8), n=(1, 8))
        .update_statistic(0, [size - 1, size])
        .worst_width()
        .width
    )
    assert widths[0] > 1e-6 >= widths[1]
    with pytest.raises(ValueError, match="raise the threshold"):
        strong_happiness((0, 1), (1, 8), 1e-300)

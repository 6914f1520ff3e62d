import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from references import assert_close, log_beta, log_uniform
from scipy import sparse, special

from idmfast import IDM, event_bounds, log_evidence, log_normalizer, probability_bounds

ULP = 2.0**-52


def by_numpy(counts, s):
    strength = counts.sum(-1, keepdims=True) + s
    return np.array([counts / strength, (counts + s) / strength])


def layouts(array):
    yield np.asfortranarray(array)
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield np.repeat(array, 2, axis=0)[::2]
    yield array[::-1, ::-1].copy()[::-1, ::-1]
    yield array.astype(">f8")
    yield np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 16, 31, 256, 257, 70_000])
def test_probabilities_are_within_a_few_ulps(variant, rng, size):
    counts = np.stack([rng.random(size), np.full(size, 0.1), log_uniform(rng, 1e-9, 1e18, size)])
    found = probability_bounds(counts, 0.3)
    for i, row in enumerate(counts):
        strength = sum(map(Fraction, row)) + Fraction(0.3)
        expected = [[(Fraction(x) + Fraction(s)) / strength for x in row[-20:]] for s in (0, 0.3)]
        assert_close(found[i, -20:], expected, rtol=4 * ULP)


@pytest.mark.parametrize("shape", [(700, 4), (9, 100), (5, 300), (2, 70_000)])
def test_layout_changes_no_bit(variant, rng, shape):
    counts = rng.random(shape)
    for other in layouts(counts):
        assert probability_bounds(other) == probability_bounds(counts)
        assert np.array_equal(log_normalizer(other), log_normalizer(counts))


def test_read_only_input_with_a_zero_stride():
    counts = np.broadcast_to(np.array([3.0, 1.0]), (2, 2))
    assert_close(probability_bounds(counts, 1).upper[1], [0.8, 0.4])


def test_s_broadcasts_against_the_batch(rng):
    counts, s = rng.poisson(3, (5, 1, 3)).astype(float), rng.random(4) + 0.1
    assert_close(probability_bounds(counts, s), by_numpy(counts, s[:, None]), rtol=2 * ULP)


def test_every_kind_of_counts():
    expected = probability_bounds(np.array([[200.0, 100.0]]))
    for counts in (np.array([[200, 100]], "uint8"), sparse.dok_array([[200, 100]])):
        assert probability_bounds(counts) == expected
    assert probability_bounds(pd.DataFrame([[200, 100]], dtype="Int16")) == expected
    assert probability_bounds({"b": 200, "a": 100}) == expected[0]


def test_a_lone_category_is_not_certain(variant):
    assert probability_bounds(np.array([6.0])) == IDM([6]).probability()
    assert_close(probability_bounds([[6], [0]]), [[[0.75], [0]], [[1], [1]]])


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (0,), (0, 70_000)])
def test_empty_input(shape):
    assert probability_bounds(np.zeros(shape)).shape == shape


@pytest.mark.parametrize("shape", [(300, 4), (2, 70_000)])
def test_out_in_any_layout_or_over_the_input(rng, shape):
    counts = rng.random(shape)
    expected = probability_bounds(counts)
    both = np.empty((*shape, 2))
    for out in [(np.empty(shape, order="F"), np.empty(shape)), (both[..., 0], both[..., 1])]:
        found = probability_bounds(counts, out=out)
        assert found.lower is out[0]
        assert found == expected
    assert probability_bounds(counts, out=(counts[::-1], np.empty(shape))) == expected


def test_bad_input_leaves_out_untouched():
    counts = np.ones((5000, 4))
    counts[-1, -1] = -1
    out = np.zeros_like(counts), np.zeros_like(counts)
    with pytest.raises(ValueError, match=r"-1.0 at position \(4999, 3\)"):
        probability_bounds(counts, out=out)
    with pytest.raises(ValueError, match="exceed"):
        event_bounds(counts + 1, np.abs(counts) * [2, 2, 2, 1], out=out)
    assert not np.any(out)


@pytest.mark.parametrize(
    "out",
    [
        np.empty(3),
        (np.empty(3),) * 2,
        (np.empty(3), np.empty(4)),
        (np.empty(3), np.empty(3, "float32")),
        (np.empty(3), np.broadcast_to(0.0, 3)),
    ],
)
def test_bad_out(out):
    with pytest.raises((TypeError, ValueError), match="out"):
        probability_bounds([1, 2, 3], out=out)


@pytest.mark.parametrize("order", "CF")
def test_nothing_is_allocated_beyond_the_output(order):
    counts = np.ones((200_000, 4), order=order)
    out = np.empty_like(counts), np.empty_like(counts)
    probability_bounds(counts, out=out)  # the first large call imports joblib
    tracemalloc.start()
    probability_bounds(counts, out=out)
    with_out = tracemalloc.get_traced_memory()[1]
    probability_bounds(counts)
    without = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert with_out < 50_000
    assert without < 2 * counts.nbytes + 50_000


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, 1e101])
@pytest.mark.parametrize("size", [2, 4, 40, 300, 1100, 70_000])
@pytest.mark.parametrize("function", [probability_bounds, log_normalizer])
def test_a_bad_entry_is_found_anywhere(variant, function, size, bad):
    for column in {0, 1, size // 2, size - 1}:
        counts = np.ones((3, size))
        counts[1, column] = bad
        with pytest.raises(ValueError, match=rf"at position \(1, {column}\)"):
            function(counts)


def test_event_bounds(variant, rng):
    counts = rng.poisson(5, (50, 9)).astype(float)
    totals = counts.sum(-1, keepdims=True)
    assert event_bounds(counts, totals, 1.5) == probability_bounds(counts, 1.5)
    assert event_bounds(counts, totals.repeat(9, 1)) == probability_bounds(counts)
    assert tuple(event_bounds(np.uint8(255), np.uint8(255), 1)) == (255 / 256, 1.0)
    matched = event_bounds(pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 6}))
    assert matched.lower.tolist() == [0.125, 0.5]


@pytest.mark.parametrize(("low", "high"), [(1e-300, 1e15), (1e-3, 1e3), (0.1, 12), (1e14, 1e15)])
def test_normalizer_against_mpmath(variant, rng, low, high):
    for size in (1, 2, 3, 4, 7, 33, 300):
        alpha = log_uniform(rng, low, high, (2 if size > 30 else 12, size))
        assert_close(log_normalizer(alpha), list(map(log_beta, alpha)), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize(
    "alpha",
    [
        [1e15, 0.5],
        [1e15, 1e-300],
        [3, 1e15, 2],
        [1e100, 1e100],
        [5e-324, 5e-324],
        [5e-324, 1],
        [1e-300, 496.4, 496.4],  # the terms are near 700 and 2600, the result near 0
        # The roundings of equal terms fall the same way in a running sum.
        [1e-300] * 3 + [21.707494886362099] * 29,
        [1e-300] * 100 + [49820.0] * 2,
    ],
)
def test_normalizer_where_terms_cancel(variant, alpha):
    assert_close(log_normalizer(alpha), log_beta(alpha), rtol=1e-13, atol=1e-13)


def test_normalizer_where_one_parameter_dwarfs_the_rest():
    assert_close(log_normalizer([1e15, 0.5]), -16.69702325453064, rtol=1e-13)


def test_normalizer_of_long_rows(variant, rng):
    alpha = rng.gamma(2, 3, (2, 200_000))
    expected = special.gammaln(alpha).sum(-1) - special.gammaln(alpha.sum(-1))
    assert_close(log_normalizer(alpha), expected, rtol=1e-13)


def test_normalizer_with_zeros():
    assert log_normalizer([0, 2]) == np.inf
    assert log_normalizer(np.zeros((0, 3))).shape == (0,)
    with pytest.raises(ValueError, match="only zeros at position 1"):
        log_normalizer([[1, 1], [0, 0]])
    with pytest.raises(ValueError, match="at least one category"):
        log_normalizer([])


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
@pytest.mark.parametrize("shape", [(3,), (700, 4), (3, 5, 256), (2, 2500)])
def test_integers_give_the_bits_of_their_floats(variant, rng, dtype, shape):
    counts = rng.integers(np.iinfo(dtype).max // 2, size=shape).astype(dtype)
    for s in (2, rng.random(shape[:-1]) + 1, np.ones((2, *shape[:-1]))):
        expected = probability_bounds(counts.astype(float), s)
        out = np.empty((2, *expected.shape))
        for table in (counts, np.asfortranarray(counts), counts[::-1].copy()[::-1]):
            assert probability_bounds(table, s) == expected
            assert probability_bounds(table, s, out=(out[0], out[1])) == expected


@pytest.mark.parametrize("width", [4, 400])
def test_integers_are_checked_and_not_copied(width):
    counts = np.ones((800_000 // width, width), np.int32)
    out = np.zeros(counts.shape), np.zeros(counts.shape)
    counts[-1, 2] = -1
    for options in ({}, {"out": out}):
        with pytest.raises(ValueError, match=r"got -1.0 at position \(\d+, 2\)"):
            probability_bounds(counts, **options)
    assert not np.any(out)
    counts[-1, 2] = 1
    probability_bounds(counts, out=out)
    tracemalloc.start()
    probability_bounds(counts, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


@pytest.mark.parametrize("width", [1, 2, 7, 11, 20, 32, 33, 100, 256, 1024])
def test_normalizer_of_a_batch_equals_that_of_each_row(variant, rng, width):
    alpha = log_uniform(rng, 1e-3, 50, (300, width))
    found = log_normalizer(alpha)
    assert found.tolist() == [log_normalizer(row) for row in alpha]
    assert_close(found[:8], [log_beta(row) for row in alpha[:8]], rtol=1e-13, atol=1e-13)


def balanced(row):
    """With its first parameter shrunk, or its last raised, until log B is near 0."""

    def value(row):
        return special.gammaln(row).sum() - special.gammaln(row.sum())

    row, place = row.copy(), 0
    while abs(excess := value(row)) > 0.5:
        if excess < 0:
            row[place] = max(row[place] * np.exp(max(excess, -30)), 1e-300)
        else:
            row[-1 - place] += min(0.1, excess / 20)
        place = (place + 1) % (len(row) // 2)
    return row


@pytest.mark.parametrize("width", [5, 19, 20, 27, 50, 120, 400, 1500])
def test_normalizer_near_zero(variant, rng, width):
    kinds = rng.random(width), rng.poisson(0.5, width) + 0.1, np.full(width, 1.99)
    kinds += np.full(width, 3.9), rng.gamma(1, 3, width)
    alpha = np.array([balanced(row) for row in kinds])
    assert_close(log_normalizer(alpha), list(map(log_beta, alpha)), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("width", [20, 50, 300, 1024])
def test_normalizer_of_small_rows_among_others(variant, rng, width):
    alpha = rng.random((300, width))
    alpha[rng.random(300) < 0.3, -1] = 4
    alpha[rng.random(300) < 0.1, 3] = 0
    alpha[:3] = [[5e-324], [1e-20], [np.nextafter(4, 0)]]
    found = log_normalizer(alpha)
    assert found.tolist() == [log_normalizer(row) for row in alpha]
    assert found.tolist() == log_normalizer(np.asfortranarray(alpha)).tolist()
    assert (np.isposinf(found) == (alpha == 0).any(-1)).all()
    rows = np.flatnonzero(np.isfinite(found))[:6]
    assert_close(found[rows], list(map(log_beta, alpha[rows])), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("width", [50, 600])
@pytest.mark.parametrize(("low", "high"), [(0.1, 0.1), (1e-3, 20), (1e3, 1e6)])
def test_evidence_of_small_weights(variant, rng, width, low, high):
    counts = rng.random((2, width)) * (rng.random((2, width)) < 0.9) / (5 * width)
    alpha = low if low == high else log_uniform(rng, low, high, width)

    def rising(a, x):
        return mpmath.loggamma(a + x) - mpmath.loggamma(a)

    with mpmath.workdps(50):
        priors = list(map(mpmath.mpf, np.broadcast_to(alpha, width)))
        expected = [
            float(sum(map(rising, priors, row)) - rising(sum(priors), mpmath.fsum(row)))
            for row in counts.tolist()
        ]
    assert_close(log_evidence(counts, alpha), expected, rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("shape", [(1100, 1), (701, 3), (130, 20), (37, 300), (3, 40_000)])
@pytest.mark.parametrize("dtype", [float, np.int32])
def test_bounds_by_tiles_with_an_s_for_each_row(variant, rng, shape, dtype):
    counts, s = rng.poisson(5, shape).astype(dtype), rng.random(2 * shape[0])[::-2] + 1
    strength = (counts.sum(-1) + s)[:, None]
    for table in (counts, np.asfortranarray(counts), np.asfortranarray(counts[::-1])[::-1]):
        for out in (None, (np.empty(shape, order="F"), np.empty((shape[0], shape[1] + 1))[:, 1:])):
            lower, upper = probability_bounds(table, s, out=out)
            assert (lower == counts / strength).all()
            assert (upper == (counts + s[:, None]) / strength).all()


@pytest.mark.parametrize("width", [2, 4, 24, 45])
def test_expectation_with_values_for_each_row(rng, width):
    counts, values = rng.poisson(1, (30, width)), rng.normal(size=(30, width))
    for model in (IDM(counts), IDM(sparse.csr_array(counts))):
        for given in (values, np.asfortranarray(values), pd.DataFrame(values), values[:, None]):
            array = np.asarray(given)
            ends = [
                ((counts * array).sum(-1) + 2 * extreme(array, -1)) / (counts.sum(-1) + 2)
                for extreme in (np.min, np.max)
            ]
            assert_close(tuple(model.expectation(given)), ends, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, np.array])
@pytest.mark.parametrize("dtype", [float, np.uint8, bool])
def test_sparse_update_adds_the_cells(rng, form, dtype):
    first, second = rng.poisson(rng.random((2, 40, 1)) ** 3, (2, 40, 9)).astype(dtype)
    for added in (first, second, np.zeros_like(first)):
        total = IDM(sparse.csr_array(first)).update(form(added)).counts
        assert (total.toarray() == first + added.astype(float)).all()
        assert (total.indices == total.toarray().nonzero()[1]).all()


def test_sparse_update_joins_groups_in_any_order(rng):
    first, second = rng.poisson(1, (2, 4, 6))
    model = IDM(sparse.csr_array(first), groups=list("dbfa"))
    total = model.update(IDM(sparse.csr_array(second), groups=list("zacd")))
    frames = pd.DataFrame(first, list("dbfa")), pd.DataFrame(second, list("zacd"))
    expected = pd.DataFrame.add(*frames, fill_value=0).loc[list(total.groups)]
    assert (total.counts.toarray() == expected.to_numpy()).all()


@pytest.mark.parametrize(
    ("columns", "values"), [([2, 0, 1], [1, 2, 3]), ([1, 1, 0], [1, 2, 3]), ([0, 2, 1], [1, 0, 3])]
)
def test_compressed_rows_out_of_order_repeated_or_zero(columns, values):
    matrix = sparse.csr_array((np.array(values, float), columns, [0, 2, 3]), shape=(2, 3))
    counts = IDM(matrix).counts
    assert (counts.toarray() == matrix.toarray()).all()
    assert counts.indices.tolist() == matrix.toarray().nonzero()[1].tolist()


def test_compressed_rows_are_copied():
    matrix = sparse.csr_array(np.eye(3))
    model = IDM(matrix)
    matrix.data[:], matrix.indices[:] = 7, 0
    assert (model.counts.toarray() == np.eye(3)).all()

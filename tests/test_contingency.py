import pickle

import numpy as np
import pandas as pd
import pytest
from references import assert_close, simplex_grid
from scipy import optimize, special

from idmfast import IDM, ContingencyTable, Interval


@pytest.mark.parametrize(
    ("counts", "s", "query", "expected", "atol"),
    [
        ([[8, 4], [2, 5]], 1, {"below": 0}, [0.02488687782818577, 0.08823529411707076], 1e-8),
        ([[8, 4], [2, 5]], 2, {"below": 0}, [0.014884496310097362, 0.14380408033644276], 1e-8),
        ([[0, 4], [4, 107]], 1, {}, [0, 0.8651719288908053], 1e-8),
        ([[0, 4], [4, 107]], 2, {}, [0, 0.9855436754898254], 1e-8),
        ([[3, 1], [1, 3]], 2, {}, [0.7571428571515303, 0.9857142857142893], 2e-8),
        ([[5, 0], [0, 5]], 2, {}, [0.9960317460274527, 1], 2e-8),
        ([[0, 0], [3, 4]], 2, {}, [0, 1], 0),
    ],
)
def test_worked_tables(counts, s, query, expected, atol):
    assert_close(ContingencyTable(counts, s).association(**query), expected, atol=atol)


def test_the_tutorials_ten_answers():
    found = ContingencyTable([[8, 4], [2, 5]]).compare_models()["probability"]
    printed = [0.015, 0.017, 0.025, 0.043, 0.048, 0.053, 0.063, 0.088, 0.130, 0.144]
    assert found.round(3).tolist() == printed  # Perks' is misprinted there as 0.047
    large = 1 - ContingencyTable([[0, 4], [4, 107]]).compare_models()["probability"]
    assert large["Haldane":"Bayes-Laplace"].round(3).tolist() == [0, 0.347, 0.568, 0.801]
    batch = ContingencyTable([[[8, 4], [2, 5]], [[0, 0], [2, 5]]]).compare_models()
    assert batch.loc[0, "probability"].tolist() == found.tolist()
    assert "Haldane" not in batch.loc[1].index


def tanh_sinh(count):
    t, step = np.linspace(-3, 3, count, retstep=True)
    nodes = special.expit(np.pi * np.sinh(t))
    return nodes, step * np.pi * np.cosh(t) * nodes * special.expit(-np.pi * np.sinh(t))


def above(alpha, threshold, count=41):
    """P(rate > threshold) for rows (a, b, c, d), by integrating over the quantiles of p and X."""
    a, b, c, d = np.moveaxis(np.atleast_2d(alpha), -1, 0)[..., None, None]
    nodes, weights = tanh_sinh(count)
    k, outer = np.ones((len(a), 1, 1)), np.ones((len(a), 1))
    if threshold:
        reach = special.betainc(a + b, c + d, min(1 / (1 + threshold), 1))
        p = special.betaincinv(a + b, c + d, reach * nodes[:, None]).clip(0, 1 - 1e-16)
        k, outer = (
            ((1 - threshold * p / (1 - p)) / (1 + threshold)).clip(1e-300),
            reach[:, 0] * weights,
        )
    reach = special.betainc(a, b, (1 / k).clip(0, 1))
    x = special.betaincinv(a, b, reach * nodes)
    inner = (
        1 - reach[..., 0] + reach[..., 0] * (special.betainc(c, d, (k * x).clip(0, 1)) @ weights)
    )
    return (inner * outer).sum(-1)


def extremes_on_the_edges(counts, s, threshold):
    ends = []
    for sign, cells in ((1, [1, 2]), (-1, [0, 3])):

        def value(part, sign=sign, cells=cells):
            alpha = np.array(counts, float)
            alpha[cells] += s * part, s * (1 - part)
            return sign * above(alpha, threshold, 41 if threshold else 121)[0]

        inner = optimize.minimize_scalar(value, bounds=(0, 1), options={"xatol": 1e-5}).fun
        ends.append(sign * min(inner, value(0), value(1)))
    return ends


@pytest.mark.parametrize(("threshold", "atol"), [(0, 1e-9), (-0.5, 2e-6), (0.3, 2e-6)])
def test_against_an_independent_search(rng, threshold, atol):
    for scale in (1, 1, 4, 4, 60):
        counts, s = rng.poisson(scale, 4) + rng.choice([0.5, 1]), rng.choice([1, 2, 7])
        if scale == 60:
            counts[0] = counts[0] * (1 + 3 * threshold) + 40 * (threshold < 0) + 15
        found = ContingencyTable(counts.reshape(2, 2), s)
        expected = extremes_on_the_edges(counts, s, threshold)
        assert_close(found.association(above=threshold), expected, rtol=0, atol=atol)
        assert_close(found.association(below=threshold), 1 - np.flip(expected), rtol=0, atol=atol)


SMALL_TABLES = [
    (3, 1, 1, 3),
    (0, 4, 2, 5),
    (5, 0, 0, 5),
    (0, 0, 3, 4),
    (0, 3, 0, 4),
    (2, 3, 0, 0),
    (2, 0, 4, 0),
    (0, 0, 0, 0),
    (4, 2, 3, 0),
]


@pytest.mark.parametrize("threshold", [0, -0.4, 0.25])
@pytest.mark.parametrize("counts", SMALL_TABLES)
def test_the_whole_simplex_lies_inside_and_approaches_the_bounds(counts, threshold):
    lower, upper = ContingencyTable(np.reshape(counts, (2, 2))).association(above=threshold)
    t = simplex_grid(4, 4 if threshold else 12) + 0.025
    values = above(counts + 2 * t / 1.1, threshold, 31 if threshold else 81)
    assert lower - 1e-5 <= values.min() and values.max() <= upper + 1e-5
    # Towards the two edges, by sampling, which copes with tiny strengths.
    rng, reached = np.random.default_rng(0), []
    for part in np.linspace(0.001, 0.999, 9):
        for t in ([part, 1e-7, 1e-7, 1 - part], [1e-7, part, 1 - part, 1e-7]):
            alpha = counts + 2 * np.array(t)
            logs = (
                np.log(rng.gamma(alpha + 1, size=(8000, 4)))
                - rng.exponential(size=(8000, 4)) / alpha
            )
            a, b, c, d = logs.T
            ratio = a + special.logsumexp(logs, 1) - np.logaddexp(a, b) - np.logaddexp(a, c)
            reached.append(np.mean(ratio > np.log1p(threshold) if threshold else a + d > b + c))
    assert_close([lower, upper], [min(reached), max(reached)], atol=0.02)


@pytest.mark.parametrize(
    ("counts", "s", "threshold", "upper"),
    [([[0, 1], [1, 200]], 1002, 200, 0.7559), ([[0, 1], [1, 30]], 502, 213.6, 0.2813)],
)
def test_a_peak_a_few_counts_from_the_end(counts, s, threshold, upper):
    assert_close(ContingencyTable(counts, s).association(above=threshold).upper, upper, atol=1e-3)


@pytest.mark.parametrize("count", [1e4, 1e8, 1e14])
def test_a_peak_too_narrow_for_a_grid(count):
    """The rate of the mean table peaks at a = b, where it is normal about the threshold."""
    table = ContingencyTable([[0, count], [count, 0]], s=998 * count)
    assert_close(table.association(above=249).upper, 0.5, atol=1 / np.sqrt(count) + 1e-5)


@pytest.mark.parametrize("threshold", [-0.5, -1e-8, 0.5])
def test_tiny_strengths_against_draws_and_the_transposed_table(rng, threshold):
    """The chances of such cells lie far below the least double, and still decide the rate."""
    alpha = np.array([[1e-3, 2.8], [4e-4, 2e-3]])
    logs = np.log(rng.gamma(alpha.ravel() + 1, size=(100_000, 4)))
    logs -= rng.exponential(size=logs.shape) / alpha.ravel()
    a, b, c, _ = logs.T
    ratios = special.logsumexp(logs, 1) - np.logaddexp(a, b) - np.logaddexp(0, c - a)
    found, transposed = (ContingencyTable(x, 1e-300) for x in (alpha, alpha.T))
    upper = found.association(above=threshold).upper
    assert_close(upper, np.mean(ratios > np.log1p(threshold)), atol=0.006)
    assert_close(upper, transposed.association(above=threshold).upper, atol=2e-6)


def test_small_tails_on_either_side():
    table = ContingencyTable([[400, 100], [100, 400]])
    tiny = table.association(below=0)
    assert 0 < tiny.lower < tiny.upper < 1e-80
    assert_close(table.association(0, 1, above=0), tiny, rtol=1e-9)
    assert_close(table.association(below=1e-12), tiny, rtol=1e-5)
    assert_close(table.association(0, 1, above=-1e-12), tiny, rtol=1e-5)


@pytest.mark.parametrize(
    "counts", [[[3e9, 4e9], [5e9, 6.6667e9]], [[2e15, 3], [4e15, 5]], [[7, 1e12], [1e-3, 40]]]
)
def test_a_vanishing_threshold_agrees_with_none(counts):
    table = ContingencyTable(counts)
    for threshold in (1e-40, -1e-40):
        assert_close(table.association(above=threshold), table.association(), atol=1e-6)


def test_any_cell_is_its_pooled_table(rng):
    counts = rng.poisson(2, (2, 3, 4))
    table = ContingencyTable(counts, [1, 2])
    every = table.associations(below=0)
    for i, j in np.ndindex(3, 4):
        rows = np.stack([counts[:, i], counts.sum(1) - counts[:, i]], 1)
        pooled = np.stack([rows[..., j], rows.sum(-1) - rows[..., j]], -1)
        assert every[:, i, j] == table.association(i, j, below=0)
        assert every[:, i, j] == ContingencyTable(pooled, [1, 2]).association(below=0)


def test_sure_answers():
    row, column = (ContingencyTable(x, exhaustive=True) for x in ([[2, 5]], [[2], [5]]))
    assert row.association(0, 0, above=[-0.1, 0]) == Interval([1, 0], [1, 0])
    assert column.association(0, 0, below=[0.1, 0]) == Interval([1, 0], [1, 0])
    assert ContingencyTable([[0, 1], [2, 3]]).association(above=[-np.inf, -1]) == Interval(
        [1, 1], 1
    )
    assert ContingencyTable([[9, 1], [2, 3]]).association(above=np.inf) == Interval(0, 0)


def test_crosstabs_and_their_kin():
    data = pd.DataFrame({"hair": list("dddfffd"), "eye": [*"bbgggb", None]})
    table = ContingencyTable(pd.crosstab(data.hair, data.eye))
    expected = ContingencyTable([[2, 1], [1, 2]])
    assert table.association("f", "b") == expected.association(1, 0)
    assert ContingencyTable(data.value_counts()).association("f", "b") == expected.association(1, 0)
    assert ContingencyTable(data.value_counts(dropna=False)).s == 3
    row = table.summary().iloc[2].tolist()
    assert row[1:] == ["f", "b", 1, table.missing, 1.5, *expected.association(1, 0)]
    declared = pd.crosstab(data.hair.astype(pd.CategoricalDtype(list("dfr"))), data.eye)
    assert ContingencyTable(declared).rows == ("d", "f", "r")
    with pytest.raises(ValueError, match="margins=False"):
        ContingencyTable(pd.crosstab(data.hair[:6], data.eye[:6], margins=True))


def test_pairs_keep_their_order_of_appearance():
    pairs = pd.MultiIndex.from_product([["t", "p"], ["no", "yes"]])
    for counts in (pd.Series([8, 4, 2, 5], pairs), dict(zip(pairs, [8, 4, 2, 5], strict=True))):
        assert ContingencyTable(counts).counts.tolist() == [[8, 4], [2, 5]]


@pytest.mark.parametrize("model", [ContingencyTable, IDM])
def test_totals_are_refused(model):
    x, y = pd.Series(list("ttuu")), pd.Series(list("ciic"))
    for rows, name in (([x, y], "All"), (x, "Total")):
        with pytest.raises(ValueError, match="margins=False"):
            model(pd.crosstab(rows, y, margins=True, margins_name=name))


def information(alpha):
    def entropy(a):
        total = a.sum(-1, keepdims=True)
        return (a / total * (special.psi(total + 1) - special.psi(a + 1))).sum(-1)

    return (
        entropy(alpha.sum(-1))
        + entropy(alpha.sum(-2))
        - entropy(alpha.reshape(*alpha.shape[:-2], -1))
    )


@pytest.mark.parametrize(("shape", "steps"), [((2, 2), 60), ((2, 3), 14), ((3, 3), 7)])
def test_information_against_a_dense_grid(rng, shape, steps):
    grid = simplex_grid(np.prod(shape), steps).reshape(-1, *shape)
    for _ in range(15):
        counts, s = rng.poisson(rng.choice([0.2, 1, 10], shape)), rng.choice([0.5, 2, 5])
        found = ContingencyTable(counts, s).expected_mutual_information()
        values = information(counts + s * grid)
        assert found.lower <= max(values.min(), 0) and values.max() <= found.upper
        assert found.gap <= 1e-6
        assert_close(found.inner, [values.min(), values.max()], atol=0.6 / steps**2)
        rough = ContingencyTable(counts, s).expected_mutual_information(tol=0.1)
        assert rough.lower <= found.inner.lower and found.inner.upper <= rough.upper


def test_information_closes_on_five_by_five_tables(rng):
    counts = rng.multinomial(100, rng.dirichlet(np.ones(25), 200)).reshape(200, 5, 5)
    found = ContingencyTable(counts).expected_mutual_information()
    assert np.mean(found.gap <= 1e-6) >= 0.95
    priors = rng.dirichlet(np.full(25, 0.05), (300, 1)).reshape(300, 1, 5, 5)
    assert information(counts + 2 * priors) in found.outer


@pytest.mark.parametrize("scale", [0, 1e-9, 1e9, 1e18])
def test_information_at_any_scale(scale):
    counts = scale * np.array([[3.0, 1, 0], [1, 2, 5]])
    found = ContingencyTable(counts).expected_mutual_information()
    assert information(counts + 2 / 6) in found.outer
    assert found.lower >= 0 and found.gap <= 1e-6


def test_information_of_a_large_table_stops_in_time(rng):
    counts = rng.poisson(0.05, (60, 80))
    found = ContingencyTable(counts).expected_mutual_information(tol=1e-12)
    assert information(counts + 2 / counts.size) in found.outer


def test_a_constant_variable_has_no_information():
    declared = ContingencyTable([[2], [4]], exhaustive=True)
    assert declared.expected_mutual_information().outer == Interval(0, 0)


def test_a_lone_row_has_unseen_ones_beside_it():
    for counts in ([[2, 5]], [[2], [5]], [[3]]):
        table, padded = ContingencyTable(counts), ContingencyTable(np.pad(counts, (0, 1)))
        assert table.association(0, 0) == Interval(0, 1)
        assert table.association(0, 0, above=0.3) == padded.association(0, 0, above=0.3)
    for counts in ([1, 0, 4], [0, 0], [3, 3]):
        found = ContingencyTable([counts]).expected_mutual_information()
        padded = ContingencyTable(np.pad([counts], ((0, len(counts)), (0, 0))))
        assert_close(found.outer, padded.expected_mutual_information().inner, atol=2e-6)
    diagonal = np.diag([3, *np.full(999, 2 / 999)])
    found = ContingencyTable([[3]]).expected_mutual_information()
    assert information(diagonal) < found.upper < information(diagonal) + 2e-3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ContingencyTable({(1, 2, 3): 4}), "two index levels"),
        (lambda: ContingencyTable([[1, 2]], pd.Series({"weak": 1})), "no groups"),
        (lambda: ContingencyTable([1, 2]), "rows and columns"),
        (lambda: ContingencyTable([[1, -2]]), r"position \(0, 1\)"),
        (lambda: ContingencyTable([[1, 2]]).association(1, 0), "row has the unknown label 1"),
        (lambda: ContingencyTable([[1, 2]]).association(0, 0, above=0, below=0), "at most one"),
        (
            lambda: ContingencyTable([[1, 2]]).association(0, 0, above=np.nan),
            "above must be a number",
        ),
        (lambda: ContingencyTable([[1, 2]]).compare_models(), "2 x 2"),
        (lambda: ContingencyTable([[1, 2]]).expected_mutual_information(tol=0), "tol must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("mean", [0.05, 0.3, 1])
def test_information_closes_on_sparse_ten_by_ten_tables(rng, mean):
    counts = rng.poisson(mean, (10, 10))
    found = ContingencyTable(counts).expected_mutual_information()
    assert found.gap <= 1e-6
    priors = rng.dirichlet(np.full(100, 0.03), 300).reshape(300, 10, 10)
    assert information(counts + 2 * priors) in found.outer


@pytest.mark.parametrize("shape", [(4, 7), (6, 3), (5, 5)])
def test_no_local_search_leaves_the_bracket(rng, shape):
    """A rough bracket ends on the bounds of wide boxes, so those are what this checks."""
    for tol in (1e-2, 1e-4, 1e-7):
        counts, s = rng.poisson(rng.choice([0.15, 0.6]), shape), rng.choice([0.7, 2, 4])
        found = ContingencyTable(counts, s).expected_mutual_information(tol=tol)
        priors = rng.dirichlet(np.full(counts.size, 0.3), (2, 20)).reshape(2, 20, *shape)
        for _ in range(150):  # mirror descent and ascent
            alpha = counts + s * priors
            own, row, column = (
                special.psi(x + 1) + x * special.polygamma(1, x + 1)
                for x in (alpha, alpha.sum(-1, keepdims=True), alpha.sum(-2, keepdims=True))
            )
            priors = priors * np.exp(np.reshape([-1, 1], (2, 1, 1, 1)) * (own - row - column))
            priors /= priors.sum((-2, -1), keepdims=True)
        assert information(counts + s * priors) in found.outer


def test_the_widths_of_cells_rise_as_the_bound_assumes():
    """1 / G'' has a slope below 1, and is at least the count."""
    a = np.r_[0, np.geomspace(1e-3, 1e3, 500)]
    second, third = (
        k * special.polygamma(k - 1, a + 1) + a * special.polygamma(k, a + 1) for k in (2, 3)
    )
    assert (-third < second**2).all() and (a * second < 1).all()


def test_information_without_a_prior_is_exact(rng):
    for scale in (1e-3, 1, 8, 40, 3000):
        counts = scale * rng.random((50, 3, 4))
        found = ContingencyTable(counts, 1e-300).expected_mutual_information()
        assert_close(found.inner.lower, information(counts), rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    "table",
    [
        ContingencyTable(pd.DataFrame({"ill": [4, 5], "well": [8, 2]}, ["treated", "untreated"])),
        ContingencyTable.from_observations([0, 1, 1], [0, 1, 0]),
        ContingencyTable([[1, 2, 3], [4, 5, 6]]),
    ],
)
def test_only_a_plain_two_by_two_table_has_a_default_cell(table):
    for model in table, pickle.loads(pickle.dumps(table)):
        for cell in {}, {"row": table.rows[0]}, {"column": table.columns[0]}:
            with pytest.raises(TypeError, match="name the cell"):
                model.association(**cell)
    plain = pickle.loads(pickle.dumps(ContingencyTable([[[8, 4], [2, 5]]])))[0]
    assert plain.association() == plain.association(0, 0)


def test_models_are_compared_on_the_cell_that_is_named():
    table = ContingencyTable(pd.DataFrame({"ill": [4, 5], "well": [8, 2]}, ["treated", "usual"]))
    expected = ContingencyTable([[8, 4], [2, 5]]).compare_models()
    assert table.compare_models("treated", "well").equals(expected)
    with pytest.raises(TypeError, match="name the cell"):
        table.compare_models()

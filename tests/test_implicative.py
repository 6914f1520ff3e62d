import itertools
import sys

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse

from idmfast import ContingencyTable, implications
from idmfast._implicative.binary_pairs import count_binary_pairs


def traits(rng, rows, variables):
    noise = rng.normal(size=(rows, variables)) * rng.uniform(0.1, 1.2, variables)
    return rng.normal(size=(rows, 1)) + noise > rng.normal(0, 0.7, variables)


@pytest.mark.parametrize(
    ("rows", "degree", "guarantee"),
    [(40, 0.3, 0.6), (300, 0, 0.99), (5000, 0.6, 0.9), (2000, 0.5, 0.2)],
)
def test_screening_drops_no_supported_rule(rng, rows, degree, guarantee):
    data = traits(rng, rows, 5)
    rules = implications(data, degree=degree, guarantee=guarantee).set_index(
        ["antecedent", "consequent"]
    )
    assert len(rules) and rules.lower.is_monotonic_decreasing
    for pair in itertools.permutations(range(5), 2):
        table = pd.crosstab(data[:, pair[0]], data[:, pair[1]])
        lower, upper = ContingencyTable(table).association(True, False, below=-degree)
        assert (pair in rules.index) == (lower >= guarantee)
        if lower >= guarantee:
            rule, (neither, other, only, both) = rules.loc[pair], table.to_numpy().ravel()
            assert_close(rule[["lower", "upper"]], [lower, upper], rtol=0, atol=1e-9)
            observed = 1 - only * rows / ((only + both) * (only + neither))
            assert_close(rule.iloc[:5], [both, only, other, neither, observed])


def test_any_container_or_weights(rng):
    data = traits(rng, 3000, 4)
    expected = implications(data)
    patterns, weights = np.unique(data, axis=0, return_counts=True)
    for found in (
        implications(sparse.coo_array(data)),
        implications(pd.DataFrame(data).astype({0: "boolean", 1: "Int8", 2: float, 3: "category"})),
        implications(patterns.tolist(), weights=weights),
    ):
        pd.testing.assert_frame_equal(found, expected)


def test_missing_values_add_to_s():
    data = pd.DataFrame(
        [[1, 1]] * 30 + [[0, 1]] * 30 + [[0, 0]] * 50 + [[None, 0], [1, None], [None, None]],
        columns=["a", "b"],
        dtype="boolean",
    )
    pd.testing.assert_frame_equal(implications(data), implications(data.dropna(), s=5))
    pd.testing.assert_frame_equal(implications(data, missing="ignore"), implications(data.dropna()))


def test_constant_variables_and_no_rows_support_nothing():
    assert implications([[1, 0, 1], [1, 0, 0]] * 500).empty
    assert "lower" in implications(np.zeros((0, 3)))


def test_progress_shows_only_in_a_terminal(rng, monkeypatch, capsys):
    monkeypatch.setattr("idmfast._base.progress.QUIET_SECONDS", 0)
    implications(traits(rng, 5000, 3))
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    implications(traits(rng, 5000, 3))
    assert "0/5000" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2]}), {}, "2.0 in row 1 of column 'a'"),
        (pd.DataFrame({"a": ["y", "n"]}), {}, "column 'a'.*'y'"),
        ([1, 0], {}, "shape"),
        (np.zeros((1, 5001)), {}, "at most 5000"),
        ([[1, 0]], {"degree": 1}, "degree must be"),
        ([[1, 0]], {"guarantee": 90}, "guarantee must be"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        implications(data, **options)


@pytest.mark.parametrize("density", [0.004, 0.4])
@pytest.mark.parametrize("kind", ["none", "whole", "fractional", "wild"])
def test_pair_counts_against_plain_products(rng, monkeypatch, density, kind):
    monkeypatch.setattr("idmfast._implicative.binary_pairs.BLOCK_CELLS", 1)
    monkeypatch.setattr("idmfast._implicative.binary_pairs.SPARSE_OVERHEAD", 0)
    data = (rng.random((4200, 41)) < density).astype(float)
    data[:, 1] = np.maximum(data[:, 0], data[:, 1])  # so one cell must be exactly 0
    data[2100:][rng.random((2100, 41)) < 0.001] = np.nan
    weights = {
        "none": None,
        "whole": rng.integers(0, 10**6, 4200),
        "fractional": rng.random(4200),
        "wild": 10 ** rng.uniform(-25, 25, 4200),
    }[kind]
    true, false, absent = (x.astype(float) for x in (data == 1, data == 0, np.isnan(data)))
    w = np.ones((4200, 1)) if weights is None else weights[:, None]
    unknown = (absent * w).sum(0)[:, None] + (1 - absent).T @ (absent * w)
    expected = [true.T @ (true * w), true.T @ (false * w), false.T @ (false * w), unknown]
    for table in (data, pd.DataFrame(data), sparse.csc_matrix(data)):
        assert_close(count_binary_pairs(table, weights)[1], expected, rtol=1e-13)


def test_sparse_input_is_checked_after_its_duplicates_are_summed():
    twice = sparse.csr_array(([1, 1, 0], [1, 1, 0], [0, 0, 3]), (2, 2))
    with pytest.raises(ValueError, match=r"2\.0 in row 1 of column 1"):
        implications(twice)
    assert twice.nnz == 3

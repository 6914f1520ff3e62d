import itertools
import sys

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse

from idmfast import ContingencyTable, implications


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

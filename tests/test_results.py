import pickle

import numpy as np
import pytest

from idmfast import Bracket, Estimate, Interval


def test_unpacks_but_indexes_the_batch():
    bounds = Interval([[0, 1], [2, 3]], 5)
    lower, upper = bounds
    assert lower.tolist() == [[0, 1], [2, 3]]
    assert upper.tolist() == [[5, 5], [5, 5]]
    assert bounds[1] == Interval([2, 3], [5, 5])
    assert type(bounds[1, 0].lower) is float
    assert not isinstance(bounds, tuple)


def test_a_single_interval_cannot_be_indexed():
    with pytest.raises(TypeError, match="batch"):
        Interval(0, 1)[0]


@pytest.mark.parametrize("other", [Interval(2, 3), 2, (2, 3), np.float64(2), np.ones(2)])
def test_has_no_order(other):
    with pytest.raises(TypeError):
        _ = Interval(0, 1) < other
    with pytest.raises(TypeError):
        _ = other < Interval(0, 1)


def test_width_of_infinite_ends():
    assert Interval([np.inf, 1, -np.inf], [np.inf, np.inf, -np.inf]).width.tolist() == [
        0,
        np.inf,
        0,
    ]
    assert Interval(np.inf, np.inf).width == 0


def test_membership_is_by_range():
    assert 0.5 in Interval(0, 1)
    assert 2 not in Interval(0, 1)
    assert Interval([0, 1], [1, 2]).contains(0.5).tolist() == [True, False]


@pytest.mark.parametrize("pair", [(2, 1), (np.nan, 1), ([0, 0], [1, 1, 1])])
def test_bad_ends_are_refused(pair):
    with pytest.raises(ValueError, match="lower"):
        Interval(*pair)


def test_is_a_value():
    bounds = Interval(0.25, 0.5)
    assert pickle.loads(pickle.dumps(bounds)) == bounds
    assert len({bounds, Interval(0.25, 0.5)}) == 1
    with pytest.raises(AttributeError):
        bounds.lower = 0
    assert len(repr(Interval(np.zeros(10**5), 1))) < 200


@pytest.mark.parametrize("kind", [Bracket, lambda *ends: Estimate(*ends, np.ones(2))])
def test_enclosures_index_but_do_not_unpack(kind):
    result = kind(Interval([1, 2], [3, np.inf]), Interval([0.5, 2], [4, np.inf]))
    assert (result.gap.tolist(), result[0].lower, result[0].upper) == ([1, 0], 0.5, 4)
    with pytest.raises(TypeError, match="unpack"):
        _, _ = result

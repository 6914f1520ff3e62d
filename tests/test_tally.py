import pickle

import numpy as np
import pandas as pd
import pytest

from idmfast import IDM, Interval, Tally


@pytest.mark.parametrize("labels", [[5, -7, 2**62], ["a", 0, 1.5, (1, 2), None], [2.0, 3, np.nan]])
def test_a_tally_equals_one_count_of_everything(rng, labels):
    pool = np.fromiter(labels, object)
    x, by, weights = (
        rng.choice(pool, 900),
        rng.choice(np.array([0, *"abcdefgh"], object), 900),
        rng.integers(0, 9, 900) / 4,
    )
    tally = Tally(1)
    for part in np.array_split(np.arange(900), 40):
        tally.add(x[part].tolist(), by=by[part], weights=weights[part])
    whole = IDM.from_observations(x, 1, by=by, weights=weights)
    for frozen in (tally.freeze(), pickle.loads(pickle.dumps(tally)).freeze()):
        assert (frozen.groups, frozen.categories) == (whole.groups, whole.categories)
        assert frozen.probability() == whole.probability()
    queries = np.array([["a"], [0], ["new"]], object), [*labels[:2], 99]
    assert tally.lookup(*queries) == whole.lookup(*queries)


def test_a_tally_keeps_booleans_and_declared_lists():
    tally, kind = Tally(), pd.CategoricalDtype(["z", "a", "m"], ordered=True)
    tally.add([True, False, True])
    assert repr(tally.freeze()) == repr(IDM.from_observations([True, False, True]))
    tally, x = Tally(), pd.Series(["a", "z", None, "a"], dtype=kind)
    by = pd.Series(["m", "m", "z", "z"], dtype=kind)
    tally.add(x[:1], by=by[:1])
    tally.add(x[1:], by=by[1:])
    whole = IDM.from_observations(x, by=by)
    for frozen in (tally.freeze(), pickle.loads(pickle.dumps(tally)).freeze()):
        assert frozen.exhaustive and frozen.groups == frozen.categories == ("z", "a", "m")
        assert frozen.probability() == whole.probability()
    tally.add(["new"], by=["m"])
    assert not tally.freeze().exhaustive


def test_a_tally_without_groups_and_after_bad_input():
    tally = Tally()
    assert tally.lookup(None, 3) == tally.freeze().probability(3) == Interval(0, 1)
    tally.add(np.arange(6))
    for bad in ({"weights": [-1]}, {"by": ["g"]}, {"weights": [1, 2]}):
        with pytest.raises(ValueError):
            tally.add([3], **bad)
    assert tally.lookup(None, 3) == Interval(0.125, 0.375)

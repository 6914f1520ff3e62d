import numpy as np
import pandas as pd
import pytest

from idmfast._kernels.network.learning import spread
from idmfast.network import CredalNetwork


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("count", [1, 7, 300])
def test_spreading_against_a_slice_for_each_case(rng, share, count):
    for shape in [(3,), (1, 1, 2), (200, 2), (2,) * 14, *map(tuple, rng.integers(1, 5, (9, 6)))]:
        cases = rng.integers(0, shape, (count, len(shape)))
        cases[rng.random(cases.shape) < share] = -1
        weights, expected = rng.integers(1, 9, count) / 4, np.zeros(shape)
        for case, weight in zip(cases, weights, strict=True):
            expected[tuple(slice(None) if x < 0 else x for x in case)] += weight
        assert np.array_equal(spread(cases, weights, shape), expected)


def test_many_parents_with_thousands_of_patterns(rng):
    rows = pd.DataFrame(rng.integers(0, 2, (5000, 18))).mask(rng.random((5000, 18)) < 0.3)
    table = CredalNetwork([(i, 17) for i in range(17)]).fit(rows).tables[17]
    complete = rows.dropna().astype(int).to_numpy()
    for *parents, state in complete[:5]:
        could = (rows.isna() | (rows == [*parents, state])).iloc[:, :17].all(axis=1)
        sure = (complete == [*parents, state]).all(1).sum()
        against = (could & (rows[17] != state)).sum()
        assert table.lower[*parents, state] == pytest.approx(sure / (sure + against + 1))

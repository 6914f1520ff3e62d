import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from idmfast import IDM, Interval

QUERIES = [
    lambda m: m.probability(),
    lambda m: m.probability(3),
    lambda m: m.cdf(0.4, range(2, 38)),
    lambda m: m.conditional([1, 2], [2, 5, 7]),
    lambda m: m.conditional(None, [2, 5, 7]),
    lambda m: m.expectation(np.arange(40) % 7),
    lambda m: m.take(np.arange(30)[:, None], np.arange(40)),
    lambda m: m.lookup([3, 99, 0], [0, 1, 39]),
    lambda m: m[4].probability(),
    lambda m: m[3:20:2].variance(1),
    lambda m: m.pool({"x": [0, 9, 4]}).probability(),
    lambda m: m.restrict([8, 3]).probability(),
    lambda m: m.update(m.counts).update(np.ones(40)).update({2: 5}).probability(),
    lambda m: m.observe([1, 2, None], by=[0, 50, 3]).probability(),
]


@pytest.mark.parametrize("query", QUERIES)
def test_sparse_and_dense_agree(rng, query):
    counts = rng.poisson(4, (30, 40)) * (rng.random((30, 40)) < np.linspace(0, 1, 30)[:, None])
    s = rng.integers(1, 4, 30)
    assert query(IDM(sparse.csr_array(counts), s)) == query(IDM(counts, s))


def test_a_table_without_entries():
    assert IDM(sparse.csr_array((2, 3))).take([0, 1], [2, 0]) == Interval([0, 0], [1, 1])


@pytest.fixture(scope="module")
def huge():
    return IDM(sparse.eye_array(100_000, 1_000_000))


def test_sparse_counts_stay_sparse(huge):
    for model in (
        huge.update(huge.counts),
        huge.pool({"x": [0, 1]}),
        huge[:10],
        huge.restrict([1]),
    ):
        assert sparse.issparse(model.counts)
    assert huge.probability(7)[7] == huge.group(7).probability(7) == Interval(1 / 3, 1)


def test_scattered_observations_are_stored_sparsely():
    model = IDM.from_observations(np.arange(5000), by=np.arange(5000))
    assert model.counts.nnz == 5000


@pytest.mark.parametrize(
    "query", [IDM.probability, IDM.variance, IDM.summary, lambda m: m.conditional(None, [1, 2])]
)
def test_a_dense_answer_that_is_too_large_is_refused(huge, query):
    with pytest.raises(ValueError, match="lookup"):
        query(huge)


def test_a_sparse_frame_stays_sparse():
    frame = pd.DataFrame({"a": [0, 2], None: [1, 0], "b": [0, 0]}).astype(pd.SparseDtype(int, 0))
    model = IDM(frame)
    assert (model.counts.nnz, model.categories, model.s.tolist()) == (1, ("a", "b"), [3, 2])

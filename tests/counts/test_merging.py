"""Merging the counts of workers, forgetting old data, and the largest counts."""

import itertools
import pickle
import threading
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from references import assert_close, simplex_grid
from scipy import sparse

from idmfast import IDM, Tally


def stream(seed, size=40):
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.array([*"abcde", None]), size).tolist()
    return labels, rng.integers(seed, seed + 4, size).tolist()


def state(model):
    return model.categories, model.groups, model.exhaustive, model.probability()


@pytest.mark.parametrize("s", [2, dict(enumerate([1, 2, 3, 1, 2, 3, 1]))])
def test_merging_workers_equals_counting_everything(s):
    parts = [stream(seed) for seed in range(3)]
    labels, groups = (list(itertools.chain(*side)) for side in zip(*parts, strict=True))
    expected = IDM.from_observations(labels, s, by=groups)
    for one, two, three in itertools.permutations(
        IDM.from_observations(x, s, by=g) for x, g in parts
    ):
        merged = one.update(two).update(three)
        assert state(merged) == state(expected)
        assert state(merged.discount(0.5)) == state(
            IDM.from_observations(labels, s, by=groups, weights=0.5)
        )


def test_merging_single_and_sparse_models():
    one, two = IDM.from_observations(["a", None]), IDM.from_observations([None, "b"])
    assert state(one.update(two)) == state(IDM.from_observations(["a", None, None, "b"]))
    counts = np.array([[0, 2.0], [1, 0]])
    merged = IDM(sparse.csr_array(counts), groups=["u", "v"]).update(IDM(counts, groups=["w", "u"]))
    assert merged.groups == ("u", "v", "w")
    assert merged.counts.toarray().tolist() == [[1, 2], [1, 0], [0, 2]]


def test_the_given_s_must_agree():
    rows = {"groups": ["u", "v"]}
    for one, two in (
        (IDM([1, 2], s=3), IDM.from_observations([0, None])),  # although both have s = 3 now
        (IDM([[1, 2]], s=1, groups=["w"]), IDM(np.ones((2, 2)), **rows)),
        [IDM(np.ones((2, 2)), {"u": 1, "v": s}, **rows) for s in (2, 3)],
    ):
        with pytest.raises(ValueError, match="same s"):
            one.update(two)
    with pytest.raises(ValueError, match="same s"):
        Tally(1).update(Tally(2))


def test_pooled_labels_stay_pooled_when_models_merge():
    pooled, plain = IDM({"a": 1, "b": 1}).pool({"ab": ["a", "b"]}), IDM({"a": 1})
    for merge in (lambda: pooled.update(plain), lambda: plain.update(pooled)):
        with pytest.raises(ValueError, match="pooled"):
            merge()
    with pytest.raises(ValueError, match="pooled"):
        IDM({"c": 1}).update(pooled).probability("a")
    with pytest.raises(ValueError, match="pooled"):
        Tally().update(pooled)


@pytest.mark.parametrize("factor", [-0.1, 1.5, np.nan, [0.5, 0.5]])
def test_a_factor_is_one_share(factor):
    for model in (IDM([1, 2]), Tally()):
        with pytest.raises(ValueError, match="factor"):
            model.discount(factor)


def test_forgetting_everything_leaves_the_prior():
    model = IDM.from_observations(["a", None, None], s=1).discount(0)
    assert (model.s, model.total) == (1, 0)
    assert IDM(sparse.eye_array(3).tocsr()).discount(0).counts.nnz == 0


@pytest.mark.parametrize("as_model", [False, True])
def test_tallies_merge_and_forget_as_models_do(as_model):
    total, expected = Tally(), None
    total.update(Tally())
    for seed in range(3):
        labels, groups = stream(seed)
        part, model = Tally(), IDM.from_observations(labels, by=groups)
        part.add(labels, by=groups)
        total.update(model if as_model else part)
        total.discount(0.5)
        expected = (model if expected is None else expected.update(model)).discount(0.5)
    assert state(total.freeze()) == state(expected)
    total.update(total)
    assert state(total.freeze()) == state(expected.update(expected))


def test_a_tally_keeps_a_model_s_empty_labels_and_closed_list():
    model = IDM([[0, 2, 0], [0, 0, 0]], categories=list("zxy"), groups=["u", "v"])
    tally = Tally()
    tally.update(model)
    assert (
        state(tally.freeze()) == state(pickle.loads(pickle.dumps(tally)).freeze()) == state(model)
    )
    tally.add(["x"], by=["u"])
    assert not tally.freeze().exhaustive


def test_dropping_light_pairs_keeps_the_doubt_from_missing_data():
    tally = Tally()
    tally.add(["a", "b", None, "a", None], by=list("uuuvv"), weights=[8, 1, 1, 1, 1])
    tally.discount(0.5, drop_below=1)
    expected = IDM.from_observations(["a", None], by=["u", "u"], weights=[4, 0.5])
    assert state(tally.freeze()) == state(expected)
    tally.discount(0, drop_below=1)
    assert "0 pairs" in repr(tally)
    tally.add(["c"], by=["w"])
    assert tuple(tally.lookup("w", "c")) == (1 / 3, 1)


def test_no_single_addition_is_lost_beside_large_changes():
    tally = Tally()
    tally.add(["a"], by=["u"])

    def add_singly():
        for i in range(20_000):
            tally.add([str(i % 50)], by=["u"])

    workers = [threading.Thread(target=add_singly) for _ in range(2)]
    for worker in workers:
        worker.start()
    large = 0
    while any(worker.is_alive() for worker in workers):
        tally.discount(1, drop_below=0.5)
        tally.add(["b"] * 100, by=["u"] * 100)
        large += 100
    assert tally.freeze().total.tolist() == [40_001 + large]


@pytest.mark.parametrize("labels", [["a", "b", "c"], [5, -1, 9], [0, 1, 2], [("a", 1), "b", 2.5]])
def test_one_pair_at_a_time_equals_all_at_once(labels):
    rng, tally = np.random.default_rng(0), Tally()
    pairs = [(labels[i], labels[j]) for i, j in rng.integers(2, size=(50, 2))]
    tally.add(labels[:2], by=labels[:2], weights=[0, 0])  # kinds may mix only from the start
    for group, category in pairs:
        tally.add([category], by=[group], weights=[0.5])
    tally.add([None], by=labels[:1])
    model = tally.freeze()
    for group, category in itertools.product(labels, repeat=2):
        count = Fraction(pairs.count((group, category)), 2)
        total, s = Fraction(sum(g == group for g, _ in pairs), 2), 2 + (group == labels[0])
        expected = float(count / (total + s)), float((count + s) / (total + s))
        for source in (tally, model):
            assert tuple(source.lookup(group, category)) == expected
            assert tuple(source.lookup([group], [category])[0]) == expected


def test_one_lookup_on_closed_lists():
    assert tuple(IDM([[3]], categories=["a"]).lookup(0, "a")) == (1, 1)
    with pytest.raises(ValueError, match="unknown label"):
        IDM([[3, 1]], categories=["a", "b"]).lookup(0, "c")


@pytest.mark.parametrize("exhaustive", [True, False])
@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
def test_top_against_every_prior_on_a_grid(k, exhaustive):
    counts, s = np.random.default_rng(k).integers(0, 7, (40, 4)) * (np.arange(4) != 1), 3
    padded = np.pad(counts, ((0, 0), (0, 0 if exhaustive else k)))
    priors = s * simplex_grid(padded.shape[1], s)  # whole counts draw level at whole shares of s
    for table in (counts, sparse.csr_array(counts)):
        model = IDM(table, s, exhaustive=exhaustive)
        top = model.top(k)
        order = np.argsort(-counts, axis=1, kind="stable")[:, :k]
        assert top["category"].tolist() == order.ravel().tolist()
        assert_close(top[["lower", "upper"]].T, model.lookup(top["group"], top["category"]))
        for row in top.itertuples():
            members = padded[row.group] + priors.round()
            rivals = (members >= members[:, [row.category]]).sum(1) - 1
            assert row.certain == (rivals.max() < k)


def test_top_is_labelled():
    top = IDM(pd.DataFrame({"a": [20, 0], "b": [9, 5]}, index=["u", "v"])).top(1)
    assert top.columns.tolist() == ["group", "category", "count", "lower", "upper", "certain"]
    assert top[["group", "category", "count"]].values.tolist() == [["u", "a", 20], ["v", "b", 5]]
    assert IDM({}).top(3).empty
    assert IDM([4], exhaustive=True).top(1)[["lower", "certain"]].values.tolist() == [[1, True]]
    with pytest.raises(ValueError, match="k must be at least 1"):
        IDM([1, 2]).top(0)

"""An answer for each row of a pandas input keeps that input's index."""

import pickle

import numpy as np
import pandas as pd
import pytest
from references import assert_close

from idmfast import (
    IBM,
    IDM,
    ILUCK,
    CategoryTree,
    CoarseIDM,
    ContingencyTable,
    ImpreciseMean,
    ImpreciseQuantile,
    ImpreciseSurvival,
    Interval,
    IntervalSimplex,
    Tally,
    TreeIDM,
    VertexSet,
    event_bounds,
    ignorance_zone,
    log_evidence,
    log_normalizer,
    probability_bounds,
)

ROWS = pd.DataFrame(
    {
        "g": list("uvuw"),
        "y": list("abba"),
        "i": [0, 1, 1, 0],
        "u": [0.1, 0.7, 0.4, 0.9],
        "a": [3, 1, 0, 2],
        "b": [1, 3, 4, 2],
    }
)
INDEXES = {
    "shuffled": pd.Index([2, 0, 3, 1]),
    "named": pd.Index(list("zxyw"), name="id"),
    "several levels": pd.MultiIndex.from_arrays([list("qpqp"), [1, 1, 0, 0]], names=["k", "n"]),
    "repeated": pd.Index([5, 5, 1, 5]),
    "repeated levels": pd.MultiIndex.from_arrays([list("qpqp"), [1, 1, 1, 0]], names=["k", None]),
    "missing": pd.Index([1.5, np.nan, 0, np.nan]),
}
AB = ["a", "b"]
GROUPED = IDM.from_observations(list("aababb"), by=list("uuuvvv"))
PAIRS = IDM.from_observations(ROWS["y"], by=ROWS[["g", "i"]])
ONE = IDM({"a": 3, "b": 1}, categories=AB)
CURVE = ImpreciseSurvival([0.2, 0.5, 0.8], [1, 0, 1])
TREE = TreeIDM(CategoryTree({"all": AB}), {"a": 3, "b": 1})
PRIOR = ILUCK("bernoulli", y=(0.2, 0.4), n=(1, 5))
TALLY = Tally()
TALLY.add(list("aababb"), by=list("uuuvvv"))

ANSWERS = {
    "lookup": lambda x: GROUPED.lookup(x.g, x.y),
    "lookup of one category": lambda x: GROUPED.lookup(x.g, "a"),
    "lookup in one group": lambda x: GROUPED.lookup("u", x.y),
    "lookup beside a list": lambda x: GROUPED.lookup(x.g.tolist(), x.y),
    "lookup by columns": lambda x: PAIRS.lookup(x[["g", "i"]], x.y),
    "lookup of a sure category": lambda x: IDM([[1]], categories=["a"]).lookup(x.i, "a"),
    "tally": lambda x: TALLY.lookup(x.g, x.y),
    "take": lambda x: GROUPED.take(x.i, 1 - x.i),
    "take on two axes": lambda x: IDM(np.arange(8).reshape(2, 2, 2)).take((x.i, 1), 1 - x.i),
    "event_bounds": lambda x: event_bounds(x.a, x.a + x.b),
    "event_bounds into out": lambda x: event_bounds(2, 5, x.u, out=tuple(np.empty((2, len(x))))),
    "probability_bounds": lambda x: probability_bounds(x[AB], x.u)[:, 1],
    "probability_bounds into out": lambda x: probability_bounds(
        x[AB], out=tuple(np.empty((2, len(x), 2)))
    )[:, 0],
    "Interval": lambda x: Interval(x.u, x.b),
    "cdf": lambda x: ONE.cdf(x.u, "a"),
    "level": lambda x: IBM(3, trials=5).credible_interval(level=x.u),
    "margin": lambda x: IBM(3, trials=5).greater(IBM(1, trials=5), x.u),
    "mean": lambda x: ImpreciseMean([0.2, 0.5], support=(0, 1)).quantile(x.u),
    "survival": lambda x: CURVE.survival(x.u),
    "lifetime": lambda x: CURVE.quantile(x.u),
    "band": lambda x: CURVE.credible_band(x.u, level=x.u),
    "association": lambda x: ContingencyTable([[8, 4], [2, 5]]).association(above=x.u),
    "pmf": lambda x: ONE.predict(4).pmf(x.a, "a"),
    "logpmf": lambda x: ONE.predict(4).logpmf(x[AB]),
    "expectation": lambda x: ONE.expectation(x[AB]),
    "coarse": lambda x: CoarseIDM(["a", {"a", "b"}], categories=AB).expectation(x[AB]),
    "simplex": lambda x: IntervalSimplex([0.2, 0.3], 1, categories=AB).expectation(x[AB]),
    "vertices": lambda x: VertexSet([[0.2, 0.8], [1, 0]], categories=AB).expectation(x[AB]),
    "nodes": lambda x: TREE.probability(x.y),
    "branches": lambda x: TREE.branch_probability(x.y),
    "credible nodes": lambda x: TREE.credible_interval(x.y),
    "iLUCK": lambda x: PRIOR.hdi_union(level=x.u),
    "next sample": lambda x: PRIOR.predict(5).cdf(x.a),
    "zone": lambda x: ignorance_zone(3, trials=5, theta0=x.u).zone,
    "simulation": lambda x: ONE.simulate(lambda theta: theta[..., 0], draws=99, rng=0).cdf(x.u),
}
# Their rows are groups, so the labels must be distinct.
MODELS = {
    "IDM": lambda x: IDM(x[AB]).probability("a"),
    "IBM": lambda x: IBM(x.a, failures=x.b),
    "at": lambda x: CURVE.at(x.u),
    "p": lambda x: ImpreciseQuantile(range(9), x.u),
    "m": lambda x: IBM(3, trials=5).predict(x.a),
    "mean_of": lambda x: ONE.mean_of(x[AB]),
    "iLUCK": lambda x: PRIOR.update_statistic(x.a, 4),
}


def copied(value):
    return pickle.loads(pickle.dumps(value))


def assert_rows_are_kept(ask, index):
    rows = ROWS.set_axis(index)
    found = ask(rows)
    for result in found, copied(found), round(found, 12):
        pd.testing.assert_index_equal(result.to_frame().index, index, exact=False)
        pd.testing.assert_index_equal(result[::-2].to_frame().index, index[::-2], exact=False)
        assert "<table>" in result._repr_html_()
    for i in range(len(rows)):
        assert_close(found.to_frame().iloc[i], ask(rows.iloc[i : i + 1]).to_frame().iloc[0])


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_keeps_the_index(name, index):
    assert_rows_are_kept(ANSWERS[name], INDEXES[index])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_the_index_or_refuses_it(name):
    def ask(rows):
        model = copied(MODELS[name](rows))
        return model if isinstance(model, Interval) else model[:].cdf(0.5)

    for index in "shuffled", "named", "several levels":
        assert_rows_are_kept(ask, INDEXES[index])
    with pytest.raises(ValueError, match="duplicate label 5"):
        ask(ROWS.set_axis(INDEXES["repeated"]))


@pytest.mark.parametrize(
    ("ask", "first", "second"),
    [
        (GROUPED.lookup, ROWS.g, ROWS.y),
        (TALLY.lookup, ROWS.g, ROWS.y),
        (GROUPED.take, ROWS.i, ROWS.a % 2),
        (lambda *x: IDM(np.arange(8).reshape(2, 2, 2)).take(x, 0), ROWS.i, ROWS.a % 2),
        (event_bounds, ROWS.u, ROWS.b),
        (Interval, ROWS.u, ROWS.b),
        (lambda t, level: CURVE.credible_band(t, level=level), ROWS.u, ROWS.b / 5),
    ],
)
def test_two_inputs_are_aligned_or_refused(ask, first, second):
    found = ask(first[::-1], second.iloc[[1, 3, 0, 2]]).to_frame()
    pd.testing.assert_frame_equal(found, ask(first, second).to_frame()[::-1])
    for index in [4, 5, 6, 7], [0, 0, 1, 2]:
        with pytest.raises(ValueError, match="different pandas labels"):
            ask(first, second.set_axis(index))


@pytest.mark.parametrize("index", INDEXES)
def test_the_cells_of_a_frame_keep_its_rows_and_columns(index):
    counts = ROWS[AB].set_axis(INDEXES[index])
    for found in event_bounds(counts, 4), probability_bounds(counts):
        table = found.to_frame()
        assert table.index.get_level_values(-1).tolist() == AB * 4
        pd.testing.assert_index_equal(table.index.droplevel(-1)[::2], counts.index, exact=False)
        assert_close(table["lower"], counts.to_numpy().ravel() / 6)
    assert_close(log_evidence(counts, 1), log_evidence(counts.to_numpy(), 1))
    assert_close(log_normalizer(counts + 1), log_normalizer(counts.to_numpy() + 1))


@pytest.mark.parametrize("index", INDEXES)
def test_the_steps_of_a_sequence_keep_the_index(index):
    course = copied(PRIOR.sequence(ROWS.set_axis(INDEXES[index]).a, 4))
    for table in course.to_frame(), course.direct.to_frame():
        pd.testing.assert_index_equal(table.index, INDEXES[index], exact=False)


def test_a_result_matches_values_and_masks_by_label():
    rows = ROWS.set_axis(INDEXES["shuffled"])
    found = Interval(rows.u, rows.u + 0.1)
    assert found.contains(rows.u.sort_index()).all()
    assert found[(rows.u > 0.5).sort_index()].to_frame().index.tolist() == [0, 1]
    assert ONE.probability().contains({"b": 0.2, "a": 0.8}).all()
    assert Interval(rows.u.to_numpy(), rows.u.to_numpy()).contains(rows.u.set_axis([7] * 4)).all()
    repeated = rows.u.set_axis(INDEXES["repeated"])
    assert repeated in Interval(repeated, repeated)


def test_renaming_an_index_leaves_a_result_alone():
    rows = ROWS.set_axis(INDEXES["named"].copy())
    found = GROUPED.lookup(rows.g, rows.y)
    rows.index.name = found.to_frame().index.name = "other"
    assert found.to_frame().index.name == "id"

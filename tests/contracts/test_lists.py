"""A list is never paired off with labelled groups: each of its values is asked of every group."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from references import assert_close
from scipy import sparse

from idmfast import (
    IBM,
    IDM,
    ILUCK,
    CategoryTree,
    ContingencyTable,
    Dirichlet,
    Estimate,
    ImpreciseMean,
    ImpreciseQuantile,
    ImpreciseSurvival,
    Interval,
    TreeIDM,
    compare,
    ignorance_zone,
    probability_best,
    probability_bounds,
    strong_happiness,
)

TREE = CategoryTree({"all": ["a", "bc"], "bc": ["b", "c"]})
VALUES = {"a": 0, "b": 0.5, "c": 1}


class Study:
    """Every model of the same rows, in two groups."""

    def __init__(self, groups, s=2):
        self.groups, self.s = groups, s
        self.by = np.repeat(groups, 6)
        self.labels = list("aabbbc" + "abcccc")
        self.times = np.array([1, 2, 3, 4, 5, 9, 3, 5, 6, 7, 8, 9]) / 10
        self.counts = pd.DataFrame([[2, 3, 1], [1, 1, 4]], groups, list("abc"))

    def idm(self):
        return IDM(self.counts, self.s)

    def observed(self):
        return IDM.from_observations(self.labels, self.s, by=self.by)

    def given_groups(self):
        return IDM(self.counts.to_numpy(), self.s, groups=self.groups)

    def ibm(self):
        return IBM(self.counts["a"], trials=6, s=self.s)

    def trials(self):
        return IBM.from_observations(self.times > 0.4, self.s, by=self.by)

    def mean(self):
        return ImpreciseMean(self.times, support=(0, 1), s=self.s, by=self.by)

    def quantile(self, p=0.5):
        return ImpreciseQuantile(self.times, p, self.s, by=self.by)

    def survival(self):
        return ImpreciseSurvival(self.times, [1, 1, 0] * 4, self.s, by=self.by)

    def table(self):
        return ContingencyTable.from_observations(self.labels, self.times > 0.4, self.s, by=self.by)

    def tree(self):
        return TreeIDM(TREE, self.counts, self.s)

    def iluck(self):
        return ILUCK("bernoulli", y=(0.2, self.counts["b"] / 4), n=self.s)

    def multinomial(self):
        prior = ILUCK("multinomial", y=(0, dict.fromkeys("abc", 1)), n=(1, 3))
        return prior.update_statistic(self.counts, 6)

    def zone(self, theta0=0.5):
        return ignorance_zone(self.counts["a"], trials=6, theta0=theta0, s=self.s).zone

    def bounds(self):
        return probability_bounds(self.counts, self.s)


def calls(name, build, methods, *event):
    """The cases for these methods of one model."""

    def case(method):
        if method in ("credible_interval", "interval", "hdi_union"):
            return build, lambda m, x: getattr(m, method)(*event, level=x)
        return build, lambda m, x: getattr(m, method)(x, *event)

    return {f"{name}.{method}": case(method) for method in methods.split()}


def whole(x):
    """Counts, in the same container."""
    if isinstance(x, dict):
        return {key: whole(value) for key, value in x.items()}
    return type(x)(map(whole, x)) if isinstance(x, list | tuple) else np.round(x * 10)


def dirichlet(study):
    return Dirichlet(study.counts)


def itself(study):
    return study


USUAL = "cdf sf quantile credible_interval"
# How to build each model, and to ask it about numbers between 0 and 1.
CASES = {
    **calls("IDM", Study.idm, USUAL),
    **calls("event", Study.observed, USUAL, "a"),
    **calls("sure event", Study.idm, "cdf", list("abc")),
    **calls("IBM", Study.ibm, USUAL),
    **calls("trials", Study.trials, "cdf"),
    **calls("Dirichlet", dirichlet, "cdf sf quantile"),
    **calls("Dirichlet mean", lambda x: dirichlet(x).mean_of(VALUES), USUAL),
    **calls("mean", Study.mean, USUAL),
    **calls("mean of", lambda x: x.idm().mean_of(VALUES), "cdf"),
    **calls("quantile", Study.quantile, USUAL),
    **calls("ratio", lambda x: x.idm().ratio("a", "b"), USUAL),
    **calls("survival", Study.survival, "survival quantile credible_band"),
    **calls("survival chance", lambda x: x.survival().at(0.45), USUAL),
    **calls("comparison", lambda x: compare(IBM(2, trials=5), x.ibm()), USUAL),
    **calls("comparison of means", lambda x: compare(x.mean(), IBM(2, trials=5)), "sf"),
    **calls("prediction", lambda x: x.idm().predict(9), "interval"),
    **calls("binary prediction", lambda x: x.ibm().predict(9), "interval"),
    **calls("precise prediction", lambda x: dirichlet(x).predict(9), "interval", "a"),
    **calls("tree", Study.tree, "credible_interval"),
    **calls("node", Study.tree, "credible_interval", "bc"),
    **calls("nodes", Study.tree, "credible_interval", ["bc", "a"]),
    **calls("iLUCK", Study.iluck, f"{USUAL} hdi_union"),
    **calls("multinomial", Study.multinomial, f"{USUAL} hdi_union"),
    **calls("next sample", lambda x: x.iluck().predict(9), "cdf sf quantile interval"),
    **calls("next counts", lambda x: x.multinomial().predict(9), "cdf quantile"),
    "shortest": (Study.ibm, lambda m, x: m.credible_interval(level=x, method="shortest")),
    "band level": (Study.survival, lambda m, x: m.credible_band(0.45, level=x)),
    "at": (Study.survival, lambda m, x: m.at(x).sf(0.5)),
    "best at": (Study.survival, lambda m, x: probability_best(m.at(x))),
    "compare at": (Study.survival, lambda m, x: compare(m.at(0.3), m[::-1].at(x)).sf(0)),
    "margin": (Study.ibm, lambda m, x: IBM(4, trials=5).greater(m, x)),
    "above": (Study.table, lambda m, x: m.association("a", False, above=x)),
    "below": (Study.table, lambda m, x: m.associations(below=x)),
    "p": (itself, lambda study, x: study.quantile(x).cdf(0.45)),
    "theta0": (itself, Study.zone),
    "threshold": (itself, lambda y, x: strong_happiness((0.1, y.counts["b"] / 4), (1, 4), x)),
    "simulation": (
        Study.idm,
        lambda m, x: m.simulate(lambda theta: theta[..., 0], draws=200, rng=0).cdf(x),
    ),
}
COUNT_CASES = {
    **calls("prediction", lambda x: x.idm().predict(9), "pmf cdf sf"),
    **calls("binary prediction", lambda x: x.ibm().predict(9), "pmf"),
    "m": (Study.idm, lambda m, x: m.predict(x).cdf(1)),
    "sparse m": (
        lambda x: IDM(sparse.csr_array(x.counts.to_numpy()), groups=x.groups),
        lambda m, x: m.predict(x).cdf(1, 0),
    ),
    "binary m": (Study.ibm, lambda m, x: m.predict(x).expectation()),
    "size": (Study.iluck, lambda m, x: m.predict(x).cdf(1)),
    "multinomial size": (Study.multinomial, lambda m, x: m.predict(x).cdf(1)),
}
ALL_CASES = CASES | COUNT_CASES
# A caller's labels may look just like positions.
every_grouping = pytest.mark.parametrize("groups", [["A", "B"], [0, 1]], ids=str)


def copied(value):
    return pickle.loads(pickle.dumps(value))


def ends(answer):
    return answer.inner if isinstance(answer, Estimate) else answer


@every_grouping
@pytest.mark.parametrize("name", ALL_CASES)
def test_each_value_of_a_list_is_asked_of_every_group(name, groups):
    build, ask = ALL_CASES[name]
    model = copied(build(Study(groups)))
    for values in [0.6], [0.6, 0.2], (0.6, 0.2, 0.9), [0.1, 0.1]:
        values = whole(values) if name in COUNT_CASES else values
        found = copied(ask(model, values))
        for i, value in enumerate(values):
            alone = ask(model, value)
            assert np.shape(ends(found[i])) == np.shape(ends(alone))
            assert_close(ends(found[i]), ends(alone))
            if not isinstance(alone, np.ndarray):
                assert found[i].to_frame().index.equals(alone.to_frame().index)
        if not isinstance(found, np.ndarray):
            index = found.to_frame().index
            assert index.get_level_values(0)[:: len(index) // len(values)].tolist() == list(values)
            assert index.get_level_values(1).unique().tolist() == groups


@pytest.mark.parametrize("name", [x for x in ALL_CASES if "best" not in x])
def test_a_mapping_pairs_by_label_and_an_array_broadcasts(name):
    build, ask = ALL_CASES[name]
    model, values = build(Study(["A", "B"])), [6, 2] if name in COUNT_CASES else [0.6, 0.2]
    each = np.array(ends(ask(model, values)))
    is_pair = not isinstance(ask(model, values[0]), np.ndarray)
    each = each if is_pair else each[None]
    expected = np.stack([each[:, i, i] for i in range(2)], 1)
    mapping = {"B": values[1], "A": values[0]}
    for paired in mapping, pd.Series(mapping):
        assert_close(np.reshape(ends(ask(model, paired)), expected.shape), expected)
    column = np.reshape(values, (2, *[1] * (each.ndim - 2)))
    if "size" not in name and name != "m":  # which meet the batch, and not the result
        assert_close(np.reshape(ends(ask(model, column)), each.shape), each)


def test_an_array_of_thresholds_pairs_by_position():
    arms = Study(["A", "B"]).ibm()
    assert arms.cdf(np.array([0.6, 0.2])) == arms.cdf({"A": 0.6, "B": 0.2})


@every_grouping
@pytest.mark.parametrize("s", [[1, 8], (1, 8), [1], [[1], [8]], range(1, 3)], ids=str)
@pytest.mark.parametrize(
    "build",
    "idm observed given_groups ibm trials mean quantile survival table tree zone bounds".split(),  # noqa: SIM905
)
def test_a_list_of_strengths_is_refused(build, s, groups):
    with pytest.raises(ValueError, match=r"s is .* a mapping"):
        getattr(Study(groups, s), build)()
    getattr(Study(groups, dict(zip(groups, [1, 8], strict=True))), build)()


def test_a_list_of_priors_is_refused():
    by_group = {"A": 0.2, "B": 0.4, "C": 0.6}
    for y, n in (by_group, [1, 2, 3]), (by_group, (1, [1, 2, 3])), ([0.1, 0.2, 0.3], by_group):
        with pytest.raises(ValueError, match="one value for each group"):
            ILUCK("bernoulli", y=y, n=n)


@pytest.mark.parametrize(
    "model",
    [
        IBM([2, 1, 4], trials=6, s=[1, 2, 3]),
        IDM([[2, 4], [1, 5], [4, 2]], [1, 2, 3]).ratio(0, 1),
        IDM([[2, 4], [1, 5], [4, 2]]).mean_of([0, 1]),
        ILUCK("bernoulli", y=[0.2, 0.3, 0.4], n=2),
        compare(IBM([2, 1, 4], trials=6), IBM(1, trials=2)),
        ImpreciseSurvival([1, 2], [1, 1]).at([0, 1, 2]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_list_broadcasts_against_a_batch_without_labels(model):
    for batch in model, copied(model), model[1:], copied(model[::-1]):
        u = np.linspace(0.2, 0.8, len(batch.groups))
        assert batch.cdf(u.tolist()) == batch.cdf(u)
        assert batch.cdf(u).shape == u.shape


def test_a_list_is_not_paired_with_categories_in_an_inferred_order():
    with pytest.raises(ValueError, match="one value for each of"):
        IDM({"red": 1, "blue": 5}).credible_interval(level=[0.5, 0.9])
    listed = IDM([1, 5], categories=["red", "blue"])
    assert listed.cdf([0.5, 0.9]) == listed.cdf({"blue": 0.9, "red": 0.5})


@every_grouping
@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Index, pl.Series])
def test_times_in_any_plain_container_are_a_list(kind, groups):
    arms, times = Study(groups).survival(), [0.45, 0.25]
    assert arms.survival(kind(times)) == arms.survival(np.array(times)[:, None])
    chance = copied(arms.at(kind(times)))
    pairs = chance.summary().iloc[:, :2].to_numpy().tolist()
    assert pairs == [[t, x] for t in times for x in groups]
    assert chance[1].groups == chance.group(0.25).groups == tuple(groups)
    assert chance[:, 1].groups == chance[..., 0].groups == tuple(times)
    assert chance.group((0.25, groups[1])).cdf(0.5) == arms[1].at(0.25).cdf(0.5)
    assert chance[1:].cdf([0.5, 0.6]).to_frame().index[-1] == (0.6, 0.25, groups[1])


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_durations_label_their_axis(unit):
    arms = ImpreciseSurvival(pd.to_timedelta([1, 3, 5, 7], unit), [1] * 4, by=list("AABB"))
    times = pd.to_timedelta([6, 2], unit)
    for t in times, list(times), times.to_numpy():
        for found in arms.survival(t), arms.credible_band(t), probability_best(copied(arms.at(t))):
            assert copied(found).to_frame().index.tolist() == [(x, y) for x in times for y in "AB"]


def test_the_times_of_one_curve_meet_every_group_in_a_comparison():
    arms, times = Study(["A", "B"]).survival(), [0.45, 0.25]
    control = copied(arms.group("B").at(times))
    ahead, behind = compare(arms.at(times), control).sf(0), compare(control, arms.at(times)).cdf(0)
    for i, t in enumerate(times):
        assert_close(ahead[i], compare(arms.at(t), arms.group("B").at(t)).sf(0))
    assert_close(behind, ahead, atol=1e-8)
    assert behind.to_frame().index.equals(ahead.to_frame().index)


def test_repeated_times_match_by_label():
    arms = ImpreciseSurvival([1, 3, 5, 7], [1] * 4, by=list("AABB"))
    found = compare(arms.at([2, 6, 4]), arms.at([6, 6, 2, 4])).sf(0.1)
    assert found == compare(arms.at([2, 6, 4]), arms.at([2, 6, 4])).sf(0.1)


def test_a_result_owns_the_values_that_label_it():
    times = np.array([0.45, 0.25])
    found = Study(["A", "B"]).survival().survival(times)
    times[:] = 0
    assert found.to_frame().index[0] == (0.45, "A")


def test_an_empty_list_and_a_bad_value():
    arms = Study(["A", "B"]).ibm()
    assert arms.cdf([]) == Interval(np.empty((0, 2)), 1)
    assert arms.cdf([]).to_frame().empty
    with pytest.raises(ValueError, match=r"got 2.0 at position 1$"):
        arms.quantile([0.5, 2])


def test_a_summary_takes_no_list():
    study = Study(["A", "B"])
    for model, name in (study.table(), "above"), (study.ibm(), "level"):
        with pytest.raises(ValueError, match=f"{name} must be one number"):
            model.summary(**{name: [0.5, 0.9]})


def test_groups_stay_labelled_beside_a_column_of_sizes():
    model = Study(["A", "B"]).idm().predict(np.array([[6], [6]]))
    future = pd.DataFrame([[0, 0, 6], [3, 3, 0]], ["B", "A"], list("abc"))
    assert model.logpmf(future)[0] == Study(["A", "B"]).idm().predict(6).logpmf(future[::-1])
    assert model.cdf([1, 2], "a").shape == (2, 2, 2)

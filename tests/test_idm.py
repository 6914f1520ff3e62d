from collections import Counter

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy import sparse

from idmfast import IBM, IDM, Interval


def as_dict(model):
    return dict(zip(model.categories, model.counts.tolist(), strict=True))


def test_one_model_and_one_event_give_plain_floats():
    model = IDM([1, 2, 3])
    answers = model.probability(0), model.cdf(0.3, [0, 1]), model.variance(1), model.expectation()
    assert {type(end) for answer in answers for end in answer} == {float}


def test_a_lone_category_is_certain_only_if_declared():
    for declared in (IDM([5], exhaustive=True), IDM([5], categories=[0]), IDM([5, 1]).restrict(0)):
        assert declared.probability(0) == Interval(1, 1)
        assert declared.credible_interval() == Interval([1], [1])
    assert IDM([[5]], exhaustive=True).take(0, 0) == Interval(1, 1)
    assert IDM([[6]]).take(0, 0) == Interval(0.75, 1)
    assert_close(IDM({"red": 3}).probability("red"), [0.6, 1])
    assert_close(IDM({"red": 3}).probability(), [[0.6], [1]])


@pytest.mark.parametrize(("event", "chance"), [([], 0), ([2, 1, 0, 1], 1)])
@pytest.mark.parametrize("method", ["equal-tailed", "shortest"])
def test_the_empty_and_the_whole_event(event, chance, method):
    model, point = IDM([1, 0, 2]), Interval(chance, chance)
    assert model.probability(event) == model.credible_interval(event, method=method) == point
    assert model.quantile([0, 0.5, 1], event) == Interval([chance] * 3, chance)
    assert model.variance(event) == Interval(0, 0)
    assert model.cdf(0, event) == model.cdf(0.5, event) == Interval(1 - chance, 1 - chance)


def test_a_small_remainder_survives_a_huge_count():
    model, expected = IDM([1e18, 3, 4]), IBM(1e18, failures=7).variance()
    assert model.variance(0) == model.variance()[0] == expected
    assert IDM(sparse.csr_array([[1e18, 3, 4]])).variance(0)[0] == expected


def test_the_rounding_of_a_huge_total_does_not_shift_the_tails():
    counts, u = [2.1e14 + 0.3, 6.3e14 + 0.3], 0.25 - 1e-7
    expected = IBM(counts[0], failures=counts[1]).cdf(u)
    assert IDM(counts).cdf(u, 0) == IDM(counts).cdf(u)[0] == expected


def test_conditional():
    bag = IDM({"red": 1, "blue": 3, "green": 2})
    assert_close(bag.conditional("red", ["red", "blue"]), [1 / 6, 3 / 6])
    assert_close(bag.conditional(["pink", "green"], ["red", "pink"]), [0, 2 / 3])
    assert_close(bag.conditional("red", ["red", "pink"]), [1 / 3, 1])
    assert bag.conditional("green", ["red", "pink"]) == Interval(0, 0)
    assert bag.conditional(["red", "pink", "blue"], ["red", "pink"]) == Interval(1, 1)
    assert_close(bag.conditional(None, ["green", "red", "pink"]), [[0.2, 0, 0.4], [0.6, 0, 0.8]])
    assert bag.conditional(None, "blue") == Interval([0, 1, 0], [0, 1, 0])


def test_expectation_uses_numeric_labels_in_any_order():
    model = IDM(pd.Series([5, 5, 5, 1]).value_counts(), exhaustive=True)
    assert_close(model.expectation(), [3, 13 / 3])
    assert model.expectation({1: 1, 5: 5}) == model.expectation()
    with pytest.raises(ValueError, match="must be a mapping"):
        model.expectation([1, 5])


def test_expectation_is_the_range_over_the_vertices(rng):
    counts, values = rng.poisson(2, (6, 5)), rng.normal(size=(3, 1, 5))
    means = ((counts[:, None] + 2 * np.eye(5)) * values[:, :, None]).sum(-1)
    means /= counts.sum(-1)[:, None] + 2
    assert_close(IDM(counts).expectation(values), [means.min(-1), means.max(-1)], rtol=1e-13)


def test_per_group_arguments_are_matched_by_label():
    frame = pd.DataFrame([[1, 2], [3, 4]], ["u", "v"], ["a", "b"])
    model = IDM(frame, pd.Series({"v": 1, "u": 5}))
    assert model.s.tolist() == [5, 1]
    assert model.expectation(frame.iloc[::-1, ::-1]) == model.expectation(frame)
    assert model.cdf(frame.iloc[::-1, ::-1] / 5) == model.cdf(frame.to_numpy() / 5)
    assert model[pd.Series({"v": True, "u": False})].groups == ("v",)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.probability(["c", "a"]),
        lambda model: model.lookup("g", ["c", "a"]),
        lambda model: model.observe(["a"], by=["g"]),
        lambda model: model.pool({"all": ["ab", "c"]}).probability("a"),
    ],
)
def test_a_label_pooled_away_does_not_pass_for_unseen(call):
    model = IDM.from_observations(list("aabc"), by=list("gggg")).pool({"ab": ["a", "b"]})
    with pytest.raises(ValueError, match="'a', which was pooled"):
        call(model)


def test_an_open_model_refuses_an_expectation():
    with pytest.raises(ValueError, match="pass categories"):
        IDM({1: 2, 2: 3}).expectation()


def test_s_can_make_the_batch():
    model = IDM([1, 3], s=[1, 4])
    assert model.shape == (2,)
    assert_close(model.probability(0), [[0.2, 0.125], [0.4, 0.625]])
    assert model[1].s == 4


def test_queries_broadcast_against_the_result():
    model = IDM(np.arange(24).reshape(2, 3, 4))
    found = model.cdf(np.array([0.1, 0.3])[:, None, None, None])
    assert found.shape == (2, 2, 3, 4)
    assert found[1, 0, 2, 3] == model[0, 2].cdf(0.3, 3)
    assert model.take(([0, 1], 2), [3, 0]) == model.probability()[[0, 1], 2, [3, 0]]


def test_pool():
    model = IDM([1, 2, 3, 4], categories=["a", "b", "c", "d"]).pool({"x": ["d", "b"], "a": "a"})
    assert as_dict(model) == {"a": 1, "x": 6, "c": 3}
    assert model.categories == ("a", "x", "c")
    bag = IDM({"red": 1, "blue": 3}).pool({("warm", 1): ["red", "pink"], "rare": ["gold"]})
    assert as_dict(bag) == {("warm", 1): 1, "blue": 3, "rare": 0}


def test_restrict_closes_the_list_and_keeps_s():
    model = IDM({"red": 1, "blue": 3}, s=1).restrict(["pink", "red"])
    assert (as_dict(model), model.exhaustive, model.s) == ({"red": 1, "pink": 0}, True, 1)


def test_updates_match_labels_and_open_lists_grow():
    closed = IDM([1, 2], categories=["b", "a"])
    assert as_dict(closed.update(Counter("aab"))) == {"b": 2, "a": 4}
    assert as_dict(closed.update([1, 0]).observe(["a"])) == {"b": 2, "a": 3}
    assert as_dict(closed) == {"b": 1, "a": 2}
    assert as_dict(IDM({"b": 1}).observe(["c", "a"])) == {"a": 1, "b": 1, "c": 1}


def test_groups():
    model = IDM.from_observations(list("xyxzx"), by=list("bbaab"), s=1)
    assert (model.groups, model.categories) == (("a", "b"), ("x", "y", "z"))
    assert as_dict(model.group("b")) == {"x": 2, "y": 1, "z": 0}
    assert model.group("new").probability("x") == Interval(0, 1)
    found = model.lookup(["b", "a", "new", "a"], ["x", "y", "x", "unseen"])
    assert_close(found, [[0.5, 0, 0, 0], [0.75, 1 / 3, 1, 1 / 3]])
    assert model.lookup("b", "x") == model.take(1, 0) == Interval(0.5, 0.75)
    assert (model[::-1].groups, model[-1].groups) == (("b", "a"), None)
    grown = model.update(pd.DataFrame({"w": [1, 2]}, ["c", "a"]))
    assert grown.counts.tolist() == [[2, 1, 0, 1], [0, 2, 1, 0], [1, 0, 0, 0]]


def test_summary():
    model = IDM.from_observations(list("xyx"), by=[7, 7, 3])
    table = model.summary(level=0.9)
    assert list(table) == [
        *("group", "category", "count", "total", "missing"),
        *("expectation_lower", "expectation_upper", "credible_lower", "credible_upper"),
    ]
    row = table.iloc[3].tolist()
    interval = model.group(7).credible_interval("y", level=0.9)
    assert row == [7, "y", 1, 2, 0, 0.25, 0.75, *interval]
    assert IDM([1, 2]).summary()["count"].tolist() == [1, 2]
    assert IDM(np.ones((2, 3, 2))).summary().iloc[-1, :2].tolist() == [1, 2]


def test_a_model_owns_its_data():
    counts, s = np.array([[1.0, 2.0]]), np.array([1.0])
    model = IDM(counts, s)
    counts[:], s[:] = 9, 9
    assert (model.counts.tolist(), model.s.tolist()) == ([[1, 2]], [1])
    for array in (model.counts, model.s, model.total, IDM(sparse.eye_array(2)).counts.data):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
    with pytest.raises(AttributeError):
        model.s = 3


@pytest.mark.parametrize("dtype", ["f8", ">f8", "u1", ">i8", None])
def test_a_short_array_or_list_gives_the_same_model_as_a_tuple(dtype):
    counts = np.array([100, 9, 0, 9, 200], dtype)[::-2] if dtype else [200, 0.0, 100]
    model, expected = IDM(counts, 1.5), IDM((200, 0, 100), 1.5)
    counts[0] = 1
    assert not model.counts.flags.writeable
    assert [model.probability(k) for k in range(3)] == [expected.probability([k]) for k in range(3)]
    assert model.cdf(0.5) == expected.cdf(0.5)
    with pytest.raises(ValueError, match="unknown label 3"):
        model.probability(3)


def test_repr_is_short():
    assert repr(IDM([1, 2.5])) == "IDM([1, 2.5], s=2)"
    assert repr(IDM(np.ones((3, 1000)))) == "IDM(<3 groups, 1,000 categories, total 3,000>, s=2)"


CLOSED = IDM([[1, 2], [3, 4]], categories=["a", "b"])
GROUPED = IDM.from_observations(["a"], by=["g"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CLOSED.probability("c"), "unknown label 'c'"),
        (lambda: CLOSED.probability(["a", "c"]), "unknown label 'c' at position 1"),
        (lambda: CLOSED.probability([True, False]), "boolean mask"),
        (lambda: IDM([1, 2]).probability(np.array([True, False])), "boolean mask"),
        (lambda: IDM([1, 2]).probability(-1), "unknown label -1"),
        (lambda: GROUPED.probability(np.nan), "missing"),
        (lambda: GROUPED.probability([["a"]]), "hashable"),
        (lambda: CLOSED.conditional("a", []), "given is empty"),
        (lambda: CLOSED.restrict([]), "empty"),
        (lambda: CLOSED.expectation(), "not numbers"),
        (lambda: CLOSED.expectation({"a": 1}), "no entry for 'b'"),
        (lambda: CLOSED.expectation([1, np.inf]), "finite"),
        (lambda: CLOSED.expectation([1, 2, 3]), "each of the 2 categories"),
        (lambda: CLOSED.update({"c": 1}), "unknown label 'c'"),
        (lambda: CLOSED.update(np.ones((3, 2))), "do not broadcast"),
        (lambda: CLOSED.observe(["a"]), "by must be given"),
        (lambda: CLOSED.pool({"x": ["a"], "y": ["a"]}), "'a' twice"),
        (lambda: CLOSED.pool({"b": ["a"]}), "duplicate label 'b'"),
        (lambda: CLOSED.pool({"x": []}), "empty"),
        (lambda: CLOSED.lookup([0, 1], ["a", "c"]), "unknown label 'c' at position 1"),
        (lambda: CLOSED.lookup([0, 1, 1], ["a", "b"]), "do not broadcast"),
        (
            lambda: CLOSED.take([0, -1], [0, 0]),
            "rows must lie between 0 and 1, got -1 at position 1",
        ),
        (lambda: CLOSED.take(0, np.uint64(2**63)), "columns must lie"),
        (lambda: CLOSED.take([0.5], [0]), "integer positions"),
        (lambda: GROUPED.update({"a": 1}), "which group"),
        (lambda: GROUPED.update([[1]]), "must be a mapping"),
        (lambda: IDM([1, 2]).group(0), "no groups"),
        (lambda: IDM([1e100]).update([1e100]), "at most 1e100"),
    ],
)
def test_bad_queries(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("size", [5, 3000])
@pytest.mark.parametrize("label", [int, str, lambda i: 7 * i - 20])
def test_a_short_list_is_the_same_event_as_an_array(rng, label, size):
    labels = [label(i) for i in range(size)]
    model = IDM(rng.integers(9, size=(2, size)), categories=labels)
    event = [labels[i] for i in (3, 1, 3)]
    inside = model.counts[:, [1, 3]].sum(-1)
    for spelling in (event, set(event), np.array(event)):
        assert_close(model.probability(spelling).lower, inside / (model.total + 2), rtol=1e-15)
    assert model.restrict(event).categories == model.restrict(np.array(event)).categories
    with pytest.raises(ValueError, match="unknown label"):
        model.probability([*event, label(size)])


@pytest.mark.parametrize("size", [3, 24, 101])
def test_an_expectation_survives_cancelling_values(rng, size):
    counts, values = rng.integers(1, 9, size), rng.integers(-9, 9, size).astype(float)
    counts[-1], values[0], values[-1] = counts[0], 2.0**60, -(2.0**60)
    expected = counts[1:-1] @ values[1:-1] / counts.sum()
    assert_close(IDM(counts, s=1e-300).expectation(values), [expected] * 2, 1e-15, atol=1e-200)

"""Values from Walley (1996), Bernard's tutorial (2003) and Walter's talk (2010)."""

import numpy as np
import pytest
from references import assert_close

from idmfast import IBM, IDM, CategoryTree, Dirichlet, TreeIDM

MARBLES = ["blue", "green", "blue", "blue", "green", "red"]


@pytest.mark.parametrize(
    ("s", "event", "expected"),
    [
        (1, "red", [1 / 7, 2 / 7]),
        (1, "yellow", [0, 1 / 7]),
        (1, {"red", "blue", "green"}, [6 / 7, 1]),
        (2, "red", [0.125, 0.375]),
        (2, "yellow", [0, 0.25]),
        (2, {"red", "blue", "green"}, [0.75, 1]),
    ],
)
def test_bag_of_marbles(s, event, expected):
    assert_close(IDM.from_observations(MARBLES, s=s).probability(event), expected)


@pytest.mark.parametrize(
    ("s", "expected"),
    [(1, [0.12371791482634838, 0.1636634176769943]), (2, [0.11023963796102461, 0.188398055086813])],
)
def test_deviations_of_the_chance_of_red(s, expected):
    assert_close(np.sqrt(tuple(IDM.from_observations(MARBLES, s=s).variance("red"))), expected)


def test_red_marbles_are_a_minority():
    assert_close(IBM(1, failures=5, s=2).sf(0.5), [0.0078125, 0.2265625])


@pytest.mark.parametrize(
    ("level", "printed"),
    [(0.95, [0.0076, 0.5834]), (0.9, [0.015, 0.5141]), (0.5, [0.0761, 0.2958])],
)
def test_walleys_shortest_intervals(level, printed):
    found = IBM(1, failures=5, s=1).credible_interval(level=level, method="shortest")
    assert_close(found, printed, atol=1e-4)


def test_bernoulli_test_spans_the_exclusive_and_inclusive_p_values():
    assert_close(IBM(8, failures=2, s=1).cdf(0.5), [11 / 1024, 56 / 1024])


def test_a_large_sample_can_leave_much_imprecision():
    assert_close(IBM(0, failures=100, s=1).sf(0.001), [0, 0.9047921471137089])


def test_clopper_pearson():
    found = IBM(8, failures=2, s=1).credible_interval(level=0.95)
    assert_close(found, [0.4439045376923585, 0.9747892736731665])


@pytest.mark.parametrize(
    ("prior", "expected"),
    [("haldane", 1 / 6), ("perks", 5 / 28), ("jeffreys", 0.1875), ("bayes-laplace", 0.2)],
)
def test_rules_of_succession(prior, expected):
    assert_close(Dirichlet.objective(prior, [1, 3, 2, 0]).mean()[0], expected)


def test_walters_precise_posterior():
    assert_close(Dirichlet([18, 6]).variance()[0], 0.0075)


def test_bernards_tree():
    tree = CategoryTree({"all": ["c1", "c234", "c5"], "c234": ["c2", "c3", "c4"]})
    model = TreeIDM(tree, {"c1": 4, "c2": 1, "c3": 0, "c4": 2, "c5": 3})
    assert_close(model.probability("c234"), [0.25, 0.4166666666666667])
    assert_close(model.branch_probability("c2"), [0.2, 0.6])
    assert_close(model.cut("c234")[1].probability("c4"), [0.4, 0.8])


def test_expected_entropy_in_exact_fractions():
    assert_close(IDM([3, 6], s=1).expected_entropy(), [7106 / 12600, 7883 / 12600])


def test_entropy_as_in_the_r_package_imptree():
    assert_close(IDM([1, 3, 2, 0], s=1).entropy(base=2), [1.3787834934861756, 1.8423709931771086])


def test_six_more_marbles():
    assert_close(IBM(1, failures=5, s=1).predict(6).cdf(2), [8 / 11, 10 / 11])
    inside = IBM(1, failures=5, s=2).predict(6).pmf(1)
    assert_close(inside, [0.2202797202797203, 0.3022326322878625], rtol=1e-8)


def test_bernards_mean():
    mean = IDM([2, 0, 5, 9, 4]).mean_of([1, 2, 3, 4, 5])
    assert_close(mean.expectation(), [3.409090909090909, 3.772727272727273])
    assert_close(mean.cdf(3.0), [0.0028450947518162883, 0.07415310448384675], atol=1e-9)

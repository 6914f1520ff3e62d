from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from references import assert_close, simplex_grid
from scipy import optimize, sparse

from idmfast import IDM, IntervalSimplex
from idmfast._queries import decisions
from idmfast._queries.linear_programs import best_mixture


def problems(rng, count=40):
    """Small whole numbers, so that ties are common and exact."""
    for _ in range(count):
        counts, utilities = rng.poisson(rng.choice([0.3, 3]), 3), rng.integers(-4, 5, (6, 3))
        yield counts, utilities, utilities @ (counts + 2 * np.eye(3, dtype=int)).T


def test_four_rules_against_the_vertices(rng):
    for counts, utilities, at_vertices in problems(rng, 100):
        lower, upper = at_vertices.min(-1), at_vertices.max(-1)
        expected = {
            "maximality": ~(at_vertices[:, None] > at_vertices).all(-1).any(0),
            "interval-dominance": upper >= lower.max(),
            "gamma-maximin": lower == lower.max(),
            "gamma-maximax": upper == upper.max(),
        }
        for rule, mask in expected.items():
            for table in (utilities, utilities / 10 + 0.3, utilities * 1e-200):
                assert IDM(counts).decide(table, rule).tolist() == mask.tolist()


def test_e_admissibility_against_the_search_for_a_prior(rng):
    for counts, utilities, at_vertices in problems(rng):
        programs = [
            optimize.linprog(np.zeros(3), at_vertices - row, np.zeros(6), np.ones((1, 3)), [1])
            for row in at_vertices
        ]
        found = IDM(counts).decide(utilities / 10, "e-admissibility")
        assert found.tolist() == [program.success for program in programs]
        assert found[(simplex_grid(3, 20) @ at_vertices.T).argmax(-1)].all()


def test_the_mixed_maximin_meets_the_minimax_bound(rng):
    for counts, utilities, at_vertices in problems(rng):
        strategy = IDM(counts).maximin_strategy(utilities)
        dual = optimize.linprog(
            [0, 0, 0, 1],
            np.column_stack([at_vertices, -np.ones(6)]),
            np.zeros(6),
            [[1, 1, 1, 0]],
            [1],
            bounds=[(0, 1)] * 3 + [(None, None)],
        )
        assert strategy.min() >= 0
        assert_close([strategy.sum(), (strategy @ at_vertices).min()], [1, dual.fun], atol=1e-9)


def test_rock_paper_scissors():
    payoff = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    model = IDM(sparse.csr_array([[0, 0, 0], [1e12, 1e12, 1e12], [9, 0, 0]]))
    assert_close(model.maximin_strategy(payoff), [[1 / 3] * 3, [1 / 3] * 3, [0, 1, 0]])
    assert model.decide(payoff, "e-admissibility").sum(-1).tolist() == [3, 3, 1]


@pytest.mark.parametrize("ruin", [-1e3, -1e10, -1e14])
def test_one_huge_payoff_does_not_hide_the_others(ruin):
    utilities = np.array([[1, 0], [0, 1], [0.45, 0.45], [2, ruin]])
    assert_close(IDM([0, 0]).maximin_strategy(utilities), [0.5, 0.5, 0, 0], atol=1e-9)
    assert IDM([0, 0]).decide(utilities, "e-admissibility").tolist() == [True, True, False, True]


def test_many_categories(rng):
    utilities = rng.random((4, 200_000))
    model = IDM(np.zeros(200_000))
    assert (model.maximin_strategy(utilities) @ utilities).min() >= utilities.mean(0).min()


def test_utilities_are_matched_by_label():
    model = IDM({"rain": 9, "sun": 1}, exhaustive=True)
    table = pd.DataFrame({"sun": [0, 1], "rain": [1, 0]}, ["umbrella", "hat"])
    for utilities in (table, table.to_dict("list")):
        assert model.decide(utilities).tolist() == [True, False]
    with pytest.raises(ValueError, match="must be a mapping"):
        model.decide(table.to_numpy())


@pytest.mark.parametrize(
    ("utilities", "rule", "message"),
    [
        ([1, 2], "maximality", r"shape \(actions, categories\)"),
        ([[1, np.nan]], "maximality", "finite"),
        ([pd.Series([1, 2], [1, 0])], "maximality", "labels would be lost"),
        ([[1, 2]], "minimax", "rule must be one of"),
    ],
)
def test_bad_input(utilities, rule, message):
    with pytest.raises((TypeError, ValueError), match=message):
        IDM([1, 2]).decide(utilities, rule)


def test_a_large_game_has_the_value_of_its_dual(rng):
    payoffs = rng.random((250, 250))
    vacuous = IDM(np.zeros(250))
    mine, theirs = vacuous.maximin_strategy(payoffs), vacuous.maximin_strategy(-payoffs.T)
    assert (mine @ payoffs).min() == pytest.approx((payoffs @ theirs).max(), abs=1e-9)


RULES = "maximality", "interval-dominance", "gamma-maximin", "gamma-maximax"


def exact_masks(counts, s, utilities):
    """In Python's integers."""
    values = utilities.astype(object) @ (counts + s * np.eye(len(counts), dtype=int)).T
    lower, upper = values.min(-1), values.max(-1)
    beaten = (values[:, None] > values).all(-1).any(0)
    return [~beaten, upper >= lower.max(), lower == lower.max(), upper == upper.max()]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("actions", [1, 7, 9, 25, 43])
def test_batches_keep_the_ties_that_a_plain_product_rounds_away(rng, variant, storage, actions):
    counts = rng.poisson(0.8, (40, 5)) * rng.choice([1, 10**6], (40, 1))
    s, utilities = rng.integers(1, 4, 40), rng.integers(-2, 3, (actions, 5))
    expected = np.array([exact_masks(*model, utilities) for model in zip(counts, s, strict=True)])
    for rule, masks in zip(RULES, expected.swapaxes(0, 1), strict=True):
        found = IDM(storage(counts), s).decide(utilities / 10 + 0.7, rule)
        assert found.tolist() == masks.tolist(), rule


@pytest.mark.parametrize("rule", [*RULES, "e-admissibility"])
def test_a_batch_of_intervals_decides_as_each_of_its_sets(rng, rule):
    lower = rng.integers(0, 3, (30, 5)) / 10
    boxes = IntervalSimplex(lower, lower + rng.integers(2, 5, lower.shape) / 10)
    utilities = rng.integers(-2, 3, (11, 5)) / 10
    expected = [boxes[i].decide(utilities, rule) for i in range(30)]
    assert np.array_equal(boxes.decide(utilities, rule), expected)


def test_the_kernel_solves_degenerate_games_as_highs_does(rng, monkeypatch):
    def answers(model, utilities):
        gains = model.maximin_strategy(utilities) @ utilities
        box = IntervalSimplex(*model.probability())
        masks = [x.decide(utilities, "e-admissibility") for x in (model, box)]
        return np.column_stack([*masks, (gains * counts).sum(-1) + 2 * gains.min(-1)])

    def unsolved(sums, *_):
        return np.where(sums > -np.inf, np.nan, 0)

    for _ in range(6):
        counts, utilities = rng.poisson(0.4, (3, 6)), rng.integers(0, 3, (9, 6)) / 10 + 0.3
        with monkeypatch.context() as patch:
            patch.setattr(decisions, "best_mixture", None)
            found = answers(IDM(counts), utilities)
        with monkeypatch.context() as patch:
            patch.setattr(decisions, "deciding", Mock(admissible=unsolved, maximin=unsolved))
            assert_close(found, answers(IDM(counts), utilities), atol=1e-9)


def test_a_saddle_point_but_for_rounding():
    gains = np.array([[0.1, -0.2, 0.2], [0.3 - 0.2, 0.5, 0.4], [0.1, 0.3, -0.1]])
    assert (best_mixture(gains, None) @ gains).min() == pytest.approx(0.1, abs=1e-15)


def test_many_categories_with_little_room(rng):
    utilities = rng.integers(0, 4, (3, 3000)).astype(float)
    box = IntervalSimplex(np.zeros(3000), 5e-4)
    for shift, kept in ((-1e-6, False), (0.1, True)):
        table = np.vstack([utilities, utilities.mean(0) + shift])
        assert box.decide(table, "e-admissibility").tolist() == [True] * 3 + [kept]


def test_empty_batches():
    model, utilities = IDM(np.zeros((0, 3))), np.eye(3)
    for rule in (*RULES, "e-admissibility"):
        assert model.decide(utilities, rule).shape == (0, 3)
    assert model.maximin_strategy(utilities).shape == (0, 3)

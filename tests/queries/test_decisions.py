import numpy as np
import pandas as pd
import pytest
from references import assert_close, simplex_grid
from scipy import optimize, sparse

from idmfast import IDM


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

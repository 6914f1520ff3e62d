import itertools

import numpy as np
import pytest
from references import assert_close

from idmfast import IDM, CoarseIDM


def test_coarse_bounds_against_every_completion(rng):
    events = [list(x) for size in range(4) for x in itertools.combinations(range(3), size)]
    for _ in range(8):
        sets, values = [events[i] for i in rng.integers(1, 8, 5)], rng.normal(size=3)
        counts = [np.bincount(x, minlength=3) for x in itertools.product(*sets, range(3))]
        coarse, every = CoarseIDM([*sets, None], categories=range(3)), IDM(counts)
        queries = [("probability", x) for x in [None, *events]] + [("expectation", values)]
        queries += [("conditional", x, given) for x in [None, *events] for given in events[1:]]
        for name, *arguments in queries:
            lower, upper = getattr(every, name)(*arguments)
            assert_close(getattr(coarse, name)(*arguments), [lower.min(0), upper.max(0)], 1e-13)


def test_a_small_weight_beside_a_huge_one():
    model = CoarseIDM([{0, 2}, 1, 0], 1, categories=range(3), weights=[1e18, 10, 1])
    assert_close(model.conditional(None, [0, 1]).lower, [1 / 12, 10 / (1e18 + 12), 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CoarseIDM([0], categories=[0, 1]).conditional(0, []), "given is empty"),
        (lambda: CoarseIDM([set()], categories=["a", "b"]), "empty set at position 0"),
        (lambda: CoarseIDM(["a", {"a", "c"}], categories=["a"]), "'c' at position 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

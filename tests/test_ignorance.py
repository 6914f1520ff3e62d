import numpy as np
import pytest
from references import assert_close
from scipy import stats

from idmfast import IBM, ignorance_zone


def test_bernards_ignorance_zone():
    test = ignorance_zone(8, trials=10, theta0=0.5)
    assert_close(test.zone, [0.0107421875, 0.0546875])
    assert (len(test.p_values), len(test.bayesian)) == (9, 7)
    assert "fixed size, inclusive         0.05469" in str(test).splitlines()


def test_p_values_against_their_sampling_distributions(rng):
    a, b, theta0 = *rng.integers(1, 30, (2, 50)), rng.random(50)
    test = ignorance_zone(a, failures=b, theta0=theta0)
    expected = {
        "size": stats.binom.sf([a - 1, a], a + b, theta0),
        "successes": stats.nbinom.cdf([b, b - 1], a, theta0),
        "failures": stats.nbinom.sf([a - 1, a], b, 1 - theta0),
    }
    for rule, (inclusive, exclusive) in expected.items():
        found = [test.p_values[rule, kind] for kind in ("inclusive", "exclusive", "mid-p")]
        assert_close(found, [inclusive, exclusive, (inclusive + exclusive) / 2], rtol=1e-11)
    assert_close(test.bayesian["jeffreys"], stats.beta.cdf(theta0, a + 0.5, b + 0.5), rtol=1e-11)
    assert_close(test.bayesian["jeffreys-failures"], stats.beta.cdf(theta0, a + 0.5, b), rtol=1e-11)


def test_the_zone_holds_every_answer():
    test = ignorance_zone(np.arange(12)[:, None], failures=np.arange(12), theta0=0.3)
    for answer in [*test.p_values.values(), *test.bayesian.values()]:
        assert np.all((test.zone.lower <= answer) & (answer <= test.zone.upper))


def test_no_rule_waits_for_a_failure_that_never_came():
    rules = {rule for rule, _ in ignorance_zone(5, trials=5, theta0=0.1).p_values}
    assert rules == {"size", "successes"}


def test_a_weak_prior_gives_a_zone_that_leaves_answers_out():
    test = ignorance_zone(8, trials=10, theta0=0.5, s=0.25)
    assert_close(test.zone, stats.beta.cdf(0.5, [8.25, 8], [2, 2.25]))
    assert test.p_values["size", "inclusive"] > test.zone.upper


def test_undefined_answers_are_left_out_or_masked():
    assert {rule for rule, _ in ignorance_zone(0, trials=5, theta0=0.1).p_values} == {
        "size",
        "failures",
    }
    assert "haldane" not in ignorance_zone(0, trials=0, theta0=0.1).bayesian
    assert not ignorance_zone(0.5, trials=5, theta0=0.1).p_values
    batch = ignorance_zone([0, 1], trials=5, theta0=0.1)
    assert batch.p_values["successes", "mid-p"].mask.tolist() == [True, False]
    assert "fixed successes, mid-p        -" in str(batch)


@pytest.mark.parametrize("rule", ["size", "successes", "failures"])
@pytest.mark.parametrize("theta", [0.1, 0.5, 0.83])
def test_error_rates_hold_under_each_stopping_rule(rng, rule, theta):
    runs = 40_000
    if rule == "size":
        a = rng.binomial(60, theta, runs)
        b = 60 - a
    elif rule == "successes":
        a, b = 40, rng.negative_binomial(40, theta, runs)
    else:
        a, b = rng.negative_binomial(40, 1 - theta, runs), 40
    zone = ignorance_zone(a, failures=b, theta0=theta).zone
    two_sided = ~IBM(a, failures=b, s=1).credible_interval().contains(theta)
    for wrong in (zone.upper <= 0.05, zone.lower >= 0.95, two_sided):
        assert 0.005 < wrong.mean() <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)


def test_bad_input():
    with pytest.raises(ValueError, match="theta0 must be strictly"):
        ignorance_zone(1, trials=2, theta0=50)

from samples import mixed
from sklearn.base import clone

from idmfast import threads
from idmfast.classify import (
    CredalForestClassifier,
)


def test_a_forest_depends_on_its_seed_alone(rng):
    X, y = mixed(rng)
    with threads(1):
        one, other = (CredalForestClassifier(20, random_state=i).fit(X, y) for i in (0, 1))
    assert (
        clone(one).fit(X, y).predict_interval(X)
        == one.predict_interval(X)
        != other.predict_interval(X)
    )

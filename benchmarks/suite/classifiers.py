import numpy as np
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import DecisionTreeClassifier

from idmfast.classify import CredalTreeClassifier, NaiveCredalClassifier

from .workload import _Workload


class _Rows(_Workload):
    """20 features of 5 levels, each of which leans a little with the class."""

    rows = 1_000_000

    def setup(self, case):
        rng, classes = np.random.default_rng(0), int(case.split()[0])
        self.y = rng.integers(classes, size=self.rows)
        leaning = rng.integers(5, size=(classes, 20))[self.y]
        self.X = np.where(
            rng.random(leaning.shape) < 0.2, leaning, rng.integers(5, size=leaning.shape)
        )


class NaiveFit(_Rows):
    beside = "CategoricalNB.fit"
    targets = {"2 classes": 4, "10 classes": 4}
    params = list(targets)

    def run(self):
        return NaiveCredalClassifier().fit(self.X, self.y)

    def peer(self):
        return CategoricalNB().fit(self.X, self.y)


class NaivePredict(_Rows):
    beside = "CategoricalNB.predict"
    targets = {"2 classes": 2, "10 classes": 2}
    params = list(targets)

    def setup(self, case):
        super().setup(case)
        training = self.X[:10_000], self.y[:10_000]
        self.credal, self.precise = (
            NaiveCredalClassifier().fit(*training),
            CategoricalNB().fit(*training),
        )

    def run(self):
        return self.credal.predict_set(self.X)

    def peer(self):
        return self.precise.predict(self.X)


class TreeFit(_Rows):
    rows = 100_000
    beside = "DecisionTreeClassifier, entropy"
    targets = {"2 classes": 3, "10 classes": 3}
    params = list(targets)

    def run(self):
        return CredalTreeClassifier().fit(self.X, self.y)

    def peer(self):
        return DecisionTreeClassifier(criterion="entropy", random_state=0).fit(self.X, self.y)

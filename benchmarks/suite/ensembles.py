from functools import partial

import numpy as np
from scipy import optimize, special

from idmfast import IntervalSimplex

from .workload import _Workload, public


def predictions(rows, classes, members=10):
    """Softmaxes of logits that the members share, each with noise of its own."""
    rng = np.random.default_rng(0)
    shared = 2 * rng.normal(size=(rows, 1, classes))
    return special.softmax(shared + rng.normal(size=(rows, members, classes)), -1)


def entropies_by_slsqp(members):
    def loss_and_slopes(weights):
        logs = np.log(np.maximum(mixture := weights @ members, 1e-300))
        return mixture @ logs, members @ (logs + 1)

    count = len(members)
    found = optimize.minimize(
        loss_and_slopes,
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-10},
    )
    return special.entr(members).sum(-1).min(), -found.fun


class HullEntropy(_Workload):
    """Both entropies of the hulls of 10 members."""

    beside = "SciPy's SLSQP for each row, with gradients"
    targets = {"10 classes": 300, "100 classes": 60, "1,000 classes": 10}
    params = list(targets)
    peer_share = 0.05

    def setup(self, case):
        public("VertexSet.entropy")
        self.members = predictions(1000, int(case.split()[0].replace(",", "")))
        self.run = public("VertexSet")(self.members).entropy

    def peer(self):
        return [entropies_by_slsqp(row) for row in self.members[:50]]

    def note(self):
        return f"gap {self.run().gap.max():.0e}"


class UndominatedClasses(_Workload):
    """200 rows of 10 members and 1,000 classes."""

    beside = "decide(np.eye(K))"
    targets = {"boxes": 100, "hulls": None}
    params = list(targets)
    peer_share = 0.1

    def setup(self, case):
        public("VertexSet.decide")
        members = predictions(200, 1000)
        sets = public("VertexSet")(members)
        if case == "boxes":
            sets = IntervalSimplex(members.min(1), members.max(1))
        self.run, self.peer = sets.decide, partial(sets[:20].decide, np.eye(1000))


class Hartley(_Workload):
    """The hulls of 1,000 rows of 10 members and 10 classes."""

    beside = "NumPy's lower probabilities of all events"
    targets = {"10 classes": None}
    params = list(targets)

    def setup(self, case):
        public("VertexSet.hartley")
        self.members = predictions(1000, 10)
        self.events = (np.arange(2**10) >> np.arange(10)[:, None] & 1).astype(float)
        self.run = public("VertexSet")(self.members).hartley

    def peer(self):
        return (self.members @ self.events).min(1)

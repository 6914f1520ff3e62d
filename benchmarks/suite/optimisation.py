import itertools
from functools import partial

import numpy as np
from scipy import optimize, special

from idmfast import IDM, CategoryTree, IntervalSimplex, TreeIDM

from .workload import _Workload, shape_of


class TreeBounds(_Workload):
    """From the leaves' counts to every node's bounds, with the tree already built."""

    beside = "np.cumsum"
    targets = {"random, 1,000,000 nodes": 1 / 20, "shuffled labels": 1 / 20, "chain": None}
    params = list(targets)

    def setup(self, case):
        rng, size = np.random.default_rng(0), 1_000_000
        parents = np.arange(-1, size - 1)
        if case != "chain":
            parents[1:] = rng.integers(np.arange(1, size))
        if case == "shuffled labels":
            names = np.append(rng.permutation(size), -1)
            parents = names[parents][np.argsort(names[:-1])]
        self.tree = CategoryTree.from_parents(parents)
        self.counts = rng.poisson(3, len(self.tree.leaves)).astype(float)
        self.numbers = rng.random(size)

    def run(self):
        return TreeIDM(self.tree, self.counts).probability()

    def peer(self):
        return np.cumsum(self.numbers)


class MillionCategories(_Workload):
    beside = "itself at 100,000"
    targets = dict.fromkeys(["entropy", "expected_entropy", "logpmf"], 1 / 15)
    params = list(targets)

    def setup(self, case):
        self.run, self.peer = (self.query(case, size) for size in (1_000_000, 100_000))

    def query(self, case, size):
        counts, future = np.random.default_rng(0).poisson(3, (2, size)).astype(float)
        if case != "logpmf":
            return getattr(IDM(counts), case)
        prediction = IDM(counts + 1).predict(future.sum())
        return lambda: prediction.logpmf(future)


class Separable(_Workload):
    """A concave sum over a million cells, to a relative gap of 1e-9."""

    beside = "one call of f"
    targets = {
        **dict.fromkeys(["entropy", "Gini", "weighted log"], 1 / 200),
        "sqrt": 1 / 100,
        **dict.fromkeys(["entropy with s = n", "entropy of 100,000 x 10"]),
    }
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        self.counts = rng.poisson(3, (100_000, 10) if " x " in case else 1_000_000).astype(float)
        s = self.counts.sum() if "s = n" in case else 2
        total, weights = self.counts.sum(-1, keepdims=True) + s, rng.uniform(0.5, 1, 1_000_000)
        self.model = IDM(self.counts, s)
        self.f = {
            "Gini": lambda a: a / total * (1 - a / total),
            "weighted log": lambda a: weights * np.log(a),
            "sqrt": np.sqrt,
        }.get(case, lambda a: special.entr(a / total))

    def run(self):
        return self.model.optimize(self.f, shape="concave", separable=True)

    def peer(self):
        with np.errstate(divide="ignore"):
            return self.f(self.counts)

    def note(self):
        found = self.run()
        return f"gap {np.max(1 - found.inner.upper / found.upper):.0e}"


class SeparableLinear(_Workload):
    beside = "one call of f"
    targets = {"1,000,000": 1 / 20}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        counts, payoffs = rng.poisson(3, shape_of(case)).astype(float), rng.random(shape_of(case))
        f = partial(np.multiply, payoffs)
        self.run = partial(IDM(counts).optimize, f, shape="linear", separable=True)
        self.peer = partial(f, counts)


class SimplexExpectation(_Workload):
    """Over a million categories."""

    beside = "np.argpartition of random values"
    targets = dict.fromkeys(["random", "sorted", "four values", "constant"], 1 / 8)
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        lower, random = 0.7 * rng.dirichlet(np.ones(1_000_000)), rng.random(1_000_000)
        values = {
            "sorted": np.sort(random),
            "four values": np.floor(4 * random),
            "constant": np.ones_like(random),
        }.get(case, random)
        self.run = partial(IntervalSimplex(lower, 2 * lower).expectation, values)
        self.peer = partial(np.argpartition, random, 500_000)


class NearUniformEntropy(_Workload):
    """20 boxes of 1,000 classes around 10 softmax outputs, whose logits are only noise."""

    beside = "the same with a clear favourite in each row"
    targets = dict.fromkeys(["noise 0.01", "noise 0.1", "noise 0.5"], 1 / 2)
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        noise = rng.normal(size=(20, 10, 1000))
        self.run = self.entropy_of(float(case.split()[1]) * noise)
        self.peer = self.entropy_of(noise + 3 * rng.normal(size=(20, 1, 1000)))

    def entropy_of(self, logits):
        members = special.softmax(logits, axis=-1)
        return IntervalSimplex(members.min(1), members.max(1)).entropy

    def note(self):
        return f"gap {np.max(self.run().gap):.0e}"


class SimplexQueries(_Workload):
    beside = "the same from the IDM with these intervals"
    targets = dict.fromkeys(["probability", "entropy", "decide"])
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        model = IDM(rng.poisson(3, (100_000, 5)))
        arguments = {"probability": [[0, 2]], "entropy": [], "decide": [rng.random((4, 5))]}[case]
        self.run, self.peer = (
            partial(getattr(x, case), *arguments)
            for x in (IntervalSimplex(*model.probability()), model)
        )


class Entropy(_Workload):
    beside = "NumPy with a sort"
    targets = {"100,000 x 10": 3, "1,000 x 1,000": 3}
    params = list(targets)

    def setup(self, case):
        self.counts = np.random.default_rng(0).poisson(5, shape_of(case)).astype(float)
        self.model = IDM(self.counts)

    def run(self):
        return self.model.entropy()

    def peer(self):
        ordered = np.sort(self.counts)
        sums = ordered.cumsum(-1) + 2
        level = (sums / np.arange(1, sums.shape[-1] + 1)).min(-1, keepdims=True)
        flattest = np.maximum(ordered, level) / sums[:, -1:]
        ordered[:, -1] += 2
        steepest = ordered / sums[:, -1:]
        return [-(p * np.log(np.maximum(p, 1e-300))).sum(-1) for p in (steepest, flattest)]


class MeanCdf(_Workload):
    beside = "100,000 NumPy Dirichlet draws"
    targets = {"K = 100": 100}
    params = list(targets)

    def setup(self, case):
        self.rng = np.random.default_rng(0)
        self.counts, self.values = self.rng.poisson(3, 100) + 1.0, self.rng.random(100)
        self.mean = IDM(self.counts).mean_of(self.values)
        self.u = self.mean.quantile(0.1).lower

    def run(self):
        return self.mean.cdf(self.u)

    def peer(self):
        return np.mean(self.rng.dirichlet(self.counts, 100_000) @ self.values <= self.u)


class SimplexVertices(_Workload):
    beside = "a pruned search in Python"
    targets = {"K = 20": 30}
    params = list(targets)

    def setup(self, case):
        widths = np.random.default_rng(0).uniform(0.02, 0.06, 20)
        self.box = IntervalSimplex(0.04, 0.04 + widths)

    def run(self):
        return sum(map(len, self.box.extreme_points()))

    def peer(self):
        point, widths = self.box.lower.tolist(), (self.box.upper - self.box.lower).tolist()
        room = [*itertools.accumulate(widths[::-1])][::-1]
        vertices, left_out = [], []

        def search(k, spare, widest):
            if k == len(point):
                for free in left_out:
                    if spare < widths[free]:
                        vertices.append(point.copy())
                        vertices[-1][free] += spare
            elif spare < room[k] + widest:
                left_out.append(k)
                search(k + 1, spare, max(widest, widths[k]))
                left_out.pop()
                if widths[k] < spare:
                    point[k] += widths[k]
                    search(k + 1, spare - widths[k], widest)
                    point[k] -= widths[k]

        search(0, 1 - sum(point), 0)
        return len(vertices)


class Decide(_Workload):
    """2,000 models, 100 actions and 10 categories."""

    beside = "the matrix product of counts and utilities"
    targets = dict.fromkeys(["gamma-maximin", "gamma-maximax", "interval-dominance", "maximality"])
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        counts, utilities = rng.poisson(3, (2000, 10)).astype(float), rng.normal(size=(100, 10))
        self.run = partial(IDM(counts).decide, utilities, case)
        self.peer = partial(np.matmul, counts, utilities.T)


class Mixtures(_Workload):
    """200 models, 12 actions and 6 categories."""

    beside = "one linprog call per model"
    targets = {"e-admissibility": 10, "maximin_strategy": 10}
    params = list(targets)
    peer_share = 0.05

    def setup(self, case):
        rng = np.random.default_rng(0)
        self.counts, self.utilities = rng.poisson(0.6, (200, 6)), rng.normal(size=(12, 6))
        model = IDM(self.counts)
        self.run = partial(model.maximin_strategy, self.utilities)
        if case == "e-admissibility":
            self.run = partial(model.decide, self.utilities, case)

    def peer(self):
        return [maximin_by_linprog(row, 2, self.utilities) for row in self.counts[:10]]


def maximin_by_linprog(counts, s, utilities):
    payoffs = (utilities @ counts)[:, None] + s * utilities
    payoffs += 1 - payoffs.min()
    weights = optimize.linprog(np.ones(len(payoffs)), -payoffs.T, -np.ones(len(counts))).x
    return weights / weights.sum()

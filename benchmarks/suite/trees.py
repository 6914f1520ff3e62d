"""Node-cutting, and the reference posterior."""

import numpy as np

from idmfast import CategoryTree, TreeIDM

from .workload import _Workload, public, shape_of

SIZE = 1_000_000
MOST_BELOW = 1000


def random_parents(rng):
    return np.append(-1, rng.integers(np.arange(1, SIZE)))


class TreeCut(_Workload):
    """A cut at a node with nearly 1,000 below it, and one probability from each part.

    The passes that only a tree's first cut takes are in `FirstTreeCut`.
    """

    beside = "np.cumsum"
    targets = dict.fromkeys(
        ["1,000,000 nodes", "shuffled labels", "text labels", "chain", "after 1,000 cuts"], 10
    )
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        parents = np.arange(-1, SIZE - 1) if case == "chain" else random_parents(rng)
        sizes = [1] * SIZE
        for node, parent in zip(range(SIZE - 1, 0, -1), parents[:0:-1].tolist(), strict=True):
            sizes[parent] += sizes[node]
        at = int(np.argmax(np.where(np.array(sizes) <= MOST_BELOW + 1, sizes, 0)))
        names = range(SIZE)
        if case == "shuffled labels":
            names = rng.permutation(SIZE).tolist()
            tree = CategoryTree.from_parents(np.append(names, -1)[parents][np.argsort(names)])
        elif case == "text labels":
            names, children = [f"node {i}" for i in names], {}
            for name, parent in zip(names[1:], parents[1:].tolist(), strict=True):
                children.setdefault(names[parent], []).append(name)
            tree = CategoryTree(children)
        else:
            tree = CategoryTree.from_parents(parents)
        self.node, self.child = names[at], names[np.argmax(parents == at)]
        self.model = TreeIDM(tree, rng.poisson(3, len(tree.leaves)))
        if case == "after 1,000 cuts":
            for node in np.flatnonzero(np.equal(sizes, 2))[:1000]:
                self.model, _ = self.model.cut(node)
        self.numbers = rng.random(SIZE)
        self.run()

    def run(self):
        above, below = self.model.cut(self.node)
        return above.probability(self.node), below.probability(self.child)

    def peer(self):
        return np.cumsum(self.numbers)


class FirstTreeCut(_Workload):
    """The same from the parent array on: building the tree and the model, and indexing both."""

    beside = "np.cumsum"
    targets = {"1,000,000 nodes": None}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        self.parents, self.numbers = random_parents(rng), rng.random(SIZE)
        self.counts = rng.poisson(3, SIZE - len(np.unique(self.parents[1:])))

    def run(self):
        parts = TreeIDM(CategoryTree.from_parents(self.parents), self.counts).cut(1000)
        return [part.probability(1000) for part in parts]

    def peer(self):
        return np.cumsum(self.numbers)


class QueryAfterCut(_Workload):
    """A cut, and the first query of every node of the large part."""

    beside = "the same query of the uncut model"
    targets = dict.fromkeys(["probability", "branch_probability", "text labels", "two cuts"], 1 / 8)
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        parents = random_parents(rng)
        self.nodes = [1000, 2000] if case == "two cuts" else [1000]
        if case == "text labels":
            self.nodes, children = ["node 1000"], {}
            for node, parent in enumerate(parents[1:].tolist(), 1):
                children.setdefault(f"node {parent}", []).append(f"node {node}")
            tree = CategoryTree(children)
        else:
            tree = CategoryTree.from_parents(parents)
        self.model = TreeIDM(tree, rng.poisson(3, len(tree.leaves)))
        self.query = getattr(TreeIDM, case, TreeIDM.probability)
        self.run()

    def run(self):
        part = self.model
        for node in self.nodes:
            part, _ = part.cut(node)
        return self.query(part)

    def peer(self):
        return self.query(self.model)


class ReferenceMean(_Workload):
    beside = "np.cumprod of the shares"
    targets = {"250,000 x 4": None, "1 x 1,000,000": None}
    params = list(targets)

    def setup(self, case):
        self.counts = np.random.default_rng(0).poisson(3, shape_of(case)).astype(float)
        self.model = public("ReferencePosterior")(self.counts)

    def run(self):
        return self.model.mean()

    def peer(self):
        rest = np.cumsum(self.counts[:, ::-1], axis=1)[:, ::-1]
        means = (self.counts + 0.5) / (rest + 1)
        means[:, -1] = 1
        means[:, 1:] *= np.cumprod((rest[:, 1:] + 0.5) / (rest[:, :-1] + 1), axis=1)
        return means

import numpy as np
from scipy import stats
from sklearn.metrics import mutual_info_score

from idmfast import IBM, ContingencyTable, implications

from .workload import _Workload


class _Tables(_Workload):
    """100,000 tables with cells up to 200. The peers take one table a call, and get 500 of them."""

    size = 2
    peer_share = 500 / 100_000
    beside = "fisher_exact, per table"

    def setup(self, case):
        self.tables = np.random.default_rng(0).integers(0, 201, (100_000, self.size, self.size))

    def peer(self):
        return [stats.fisher_exact(x, alternative="greater").pvalue for x in self.tables[:500]]


class Greater(_Tables):
    targets = {"100,000 tables": 30}
    params = list(targets)

    def run(self):
        first, second = (
            IBM(row[:, 0], failures=row[:, 1], s=1) for row in self.tables.swapaxes(0, 1)
        )
        return first.greater(second)


class Association(_Tables):
    targets = {"100,000 tables": 3}
    params = list(targets)

    def run(self):
        return ContingencyTable(self.tables).association(0, 0)


class MutualInformation(_Tables):
    size = 5
    beside = "mutual_info_score, per table"
    targets = {"100,000 tables of 5 x 5": 10}
    params = list(targets)

    def run(self):
        return ContingencyTable(self.tables).expected_mutual_information(tol=1e-3)

    def peer(self):
        return [mutual_info_score(None, None, contingency=x) for x in self.tables[:500]]


class Implications(_Workload):
    """100,000 rows of 100 variables that follow one hidden trait, so many rules are borderline."""

    params = ("common variables", "rare variables")
    timeout = 600

    def setup(self, case):
        rng = np.random.default_rng(0)
        cuts = rng.normal(0, 0.3, 100) if case == "common variables" else rng.uniform(0, 5, 100)
        self.data = (
            1.6 * rng.normal(size=(100_000, 1)) + rng.normal(size=(100_000, 100)) > 1.4 * cuts
        )

    def run(self):
        return implications(self.data)


class AssociationAbove(_Workload):
    """Twenty tables, at a threshold other than 0."""

    params = ("small counts", "large counts")

    def setup(self, case):
        means = np.array([[1.1, 0.9], [0.9, 1.1]]) * (2 if case == "small counts" else 1000)
        self.table = ContingencyTable(np.random.default_rng(0).poisson(means, (20, 2, 2)))

    def run(self):
        return self.table.association(above=0.1)

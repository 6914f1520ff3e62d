"""Choose the parents of a node by its BDeu and K2 scores."""

import itertools

import numpy as np

from idmfast import log_evidence

rng = np.random.default_rng(0)
rain, sprinkler, weekend = rng.random((3, 2000)) < [[0.3], [0.4], [2 / 7]]
wet = rng.random(2000) < np.where(rain | sprinkler, 0.9, 0.05)
causes = {"rain": rain, "sprinkler": sprinkler, "weekend": weekend}


def table(parents):
    """A row for each state of the parents, seen or not, and a column for each state of the node."""
    columns = [*(causes[name] for name in parents), wet]
    cells = np.ravel_multi_index(columns, (2,) * len(columns))
    return np.bincount(cells, minlength=2 ** len(columns)).reshape(-1, 2)


print(f"{'parents':26}{'BDeu':>9}{'K2':>9}")
for size in range(len(causes) + 1):
    for parents in itertools.combinations(causes, size):
        counts = table(parents)
        bdeu = log_evidence(counts, 10 / counts.size).sum()  # an equivalent sample size of 10
        k2 = log_evidence(counts, 1).sum()
        print(f"{', '.join(parents) or 'none':26}{bdeu:9.1f}{k2:9.1f}")

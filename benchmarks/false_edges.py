"""The share of a dependency tree's edges that are certain, among independent columns."""

import numpy as np
import pandas as pd

from idmfast.network import dependency_tree

ROWS = (10, 30, 200, 2000)
SHAPES = ((2, 2), (4, 2), (4, 3), (4, 8), (30, 2), (300, 2))
EDGES = 600


def false_share(rows: int, columns: int, states: int, rng: np.random.Generator) -> float:
    declared = dict.fromkeys(range(columns), range(states))
    frames = (rng.integers(0, states, (rows, columns)) for _ in range(EDGES // (columns - 1)))
    trees = [dependency_tree(pd.DataFrame(frame), states=declared) for frame in frames]
    return sum(len(tree.certain) for tree in trees) / sum(len(tree.edges) for tree in trees)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    print("| Columns | States |", " | ".join(f"{rows:,} rows" for rows in ROWS), "|")
    print("|--:" * (2 + len(ROWS)) + "|")
    for shape in SHAPES:
        shares = (f"{false_share(rows, *shape, generator):.1%}" for rows in ROWS)
        print("|", " | ".join([*map(str, shape), *shares]), "|", flush=True)

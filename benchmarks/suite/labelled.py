"""Labelled data, beside the library that holds it. Labels have Zipf frequencies."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from idmfast import IDM, CategoryTree, Tally, TreeIDM

from .workload import _Workload

ROWS = 1_000_000


def zipf_codes(labels, rng, rows=ROWS):
    shares = 1 / np.arange(1, labels + 1)
    return rng.permutation(labels)[rng.choice(labels, rows, p=shares / shares.sum())]


def names(labels, prefix="label"):
    return np.array([f"{prefix} {i}" for i in range(labels)], object)


def text_pairs(rng, groups=10_000, categories=10_000, rows=ROWS):
    return pl.DataFrame(
        {
            "group": names(groups, "user")[zipf_codes(groups, rng, rows)].tolist(),
            "category": names(categories, "item")[zipf_codes(categories, rng, rows)].tolist(),
        }
    )


# How to hold the labels, given their codes and texts, and how their owner counts them.
CONTAINERS = {
    "pandas Categorical": (lambda _, x: pd.Series(x, dtype="category"), pd.Series.value_counts),
    "Arrow dictionary": (lambda _, x: pa.array(x).dictionary_encode(), lambda x: x.value_counts()),
    "pandas text": (lambda _, x: pd.Series(x, dtype="string[pyarrow]"), pd.Series.value_counts),
    "polars text": (lambda _, x: pl.Series(x), pl.Series.value_counts),
    "integers": (lambda codes, _: codes, np.bincount),
    "a list": (lambda _, x: x, Counter),
}


class CountLabels(_Workload):
    beside = "value_counts, bincount or Counter"
    targets = {
        f"{container}, {labels:,} labels": target
        for labels, target in ((30, 1), (100_000, 0.5))
        for container in CONTAINERS
    }
    params = list(targets)

    def setup(self, case):
        container, size = case.split(", ")
        labels = int(size.split()[0].replace(",", ""))
        codes, (hold, self.count) = (
            zipf_codes(labels, np.random.default_rng(0)),
            CONTAINERS[container],
        )
        self.column = hold(codes, names(labels)[codes].tolist())

    def run(self):
        return IDM.from_observations(self.column)

    def peer(self):
        return self.count(self.column)


class CountPairs(_Workload):
    beside = "polars group_by().len()"
    targets = {"100 x 30 labels": 1, "10,000 x 10,000 labels": 1}
    params = list(targets)

    def setup(self, case):
        sizes = (int(word) for word in case.replace(",", "").split() if word.isdigit())
        self.rows = text_pairs(np.random.default_rng(0), *sizes)

    def run(self):
        return IDM.from_observations(self.rows["category"], by=self.rows["group"])

    def peer(self):
        return self.rows.group_by("group", "category").len()


class LookupText(_Workload):
    beside = "two polars joins"
    targets = {"1,000,000 pairs": 1}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        rows, self.queries = text_pairs(rng), text_pairs(rng)
        self.model = IDM.from_observations(rows["category"], by=rows["group"])
        self.counts, self.totals = (
            rows.group_by(rows.columns).len("x"),
            rows.group_by("group").len("n"),
        )

    def run(self):
        return self.model.lookup(self.queries["group"], self.queries["category"])

    def peer(self):
        x, n = pl.col("x").fill_null(0), pl.col("n").fill_null(0)
        return (
            self.queries.join(self.counts, on=["group", "category"], how="left")
            .join(self.totals, on="group", how="left")
            .select(lower=x / (n + 2), upper=(x + 2) / (n + 2))
        )


class SelectText(_Workload):
    beside = "lookup of the same groups"
    targets = {"IDM, 1,000,000 labels": 0.5, "IBM, 1,000,000 labels": 0.5}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        rows, self.groups = text_pairs(rng), text_pairs(rng, groups=11_000)["group"]
        self.counts = IDM.from_observations(rows["category"], by=rows["group"])
        self.model = self.counts if "IDM" in case else self.counts.chance("item 0")

    def run(self):
        return self.model.select(self.groups)

    def peer(self):
        return self.counts.lookup(self.groups, "item 0")


class OnePair(_Workload):
    """A thousand calls, each with one pair of texts."""

    beside = "the formula over two dicts"
    targets = {"IDM.lookup": 1 / 5, "Tally.lookup": 1 / 5, "Tally.add": 1 / 5}
    params = list(targets)

    def setup(self, case):
        rng = np.random.default_rng(0)
        rows, self.pairs = text_pairs(rng), text_pairs(rng, rows=1000).rows()
        self.counts, self.totals = dict(Counter(rows.rows())), dict(Counter(rows["group"]))
        self.model, self.adds = Tally(), case == "Tally.add"
        self.model.add(rows["category"], by=rows["group"])
        if case == "IDM.lookup":
            self.model = self.model.freeze()

    def run(self):
        if self.adds:
            for group, category in self.pairs:
                self.model.add([category], by=[group])
        else:
            for group, category in self.pairs:
                self.model.lookup(group, category)

    def peer(self):
        counts, totals = self.counts, self.totals
        if self.adds:
            for group, category in self.pairs:
                counts[group, category] = counts.get((group, category), 0) + 1
                totals[group] = totals.get(group, 0) + 1
        else:
            for group, category in self.pairs:
                x, n = counts.get((group, category), 0), totals.get(group, 0)
                self.last = x / (n + 2), (x + 2) / (n + 2)


class UpdateFrame(_Workload):
    beside = "DataFrame.add"
    targets = {"100,000 x 10, the same rows": 1 / 3, "100,000 x 10, shuffled and new rows": 1 / 5}
    params = list(targets)

    def setup(self, case):
        rng, labels = np.random.default_rng(0), names(110_000)
        later = labels[:100_000] if "same" in case else rng.permutation(labels)[:100_000]
        self.old, self.new = (
            pd.DataFrame(rng.poisson(3.0, (100_000, 10)).astype(float), index, list("abcdefghij"))
            for index in (labels[:100_000], later)
        )
        self.model = IDM(self.old)

    def run(self):
        return self.model.update(self.new)

    def peer(self):
        return self.old.add(self.new, fill_value=0)


class ManyLabels(_Workload):
    """Each on a model of 100,000 text labels."""

    beside = "the same in pandas"
    targets = {"pool": None, "restrict": None, "observe": None, "TreeIDM": None, "top": None}
    params = list(targets)

    def setup(self, case):
        rng, labels = np.random.default_rng(0), names(100_000)
        counts = pd.Series(rng.poisson(3.0, len(labels)), labels)
        model, mapping = IDM(counts), counts.to_dict()
        pools = {f"pool {i}": part.tolist() for i, part in enumerate(labels.reshape(10_000, -1))}
        pool_of = {label: pool for pool, members in pools.items() for label in members}
        half, more = (
            rng.permutation(labels)[:50_000].tolist(),
            pd.Series(labels[zipf_codes(100_000, rng)]),
        )
        tree = CategoryTree({"root": list(pools), **pools})
        leaves = pd.Index(tree.leaves)
        self.run, self.peer = {
            "pool": (lambda: model.pool(pools), lambda: counts.groupby(pool_of).sum()),
            "restrict": (lambda: model.restrict(half), lambda: counts.loc[half]),
            "observe": (
                lambda: model.observe(more),
                lambda: counts.add(more.value_counts(), fill_value=0),
            ),
            "TreeIDM": (lambda: TreeIDM(tree, mapping), lambda: pd.Series(mapping).reindex(leaves)),
            "top": (lambda: model.top(10), lambda: counts.nlargest(10)),
        }[case]

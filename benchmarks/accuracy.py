"""Cross-validates the credal classifiers, beside their precise peers, on a folder of CSV files.

In each file the class is the last column, and ? is missing. A column of text in which nearly every
row differs is an identifier, and is dropped. The figures are percentages.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from idmfast.classify import (
    CredalForestClassifier,
    CredalTreeClassifier,
    NaiveCredalClassifier,
    set_report,
)

# Each with its peer. Naive Bayes is the naive classifier's own `predict`, on the same levels.
MODELS = {
    "naive": (NaiveCredalClassifier(), None),
    "tree": (CredalTreeClassifier(), DecisionTreeClassifier(criterion="entropy", random_state=0)),
    "forest": (CredalForestClassifier(random_state=0), RandomForestClassifier(random_state=0)),
}


def read(path):
    frame = pd.read_csv(path, na_values=["?", ""], keep_default_na=False)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    text = X.select_dtypes(exclude="number")
    return X.drop(columns=text.columns[text.nunique() > 0.9 * len(X)]), y


def evaluate(X, y, model, peer, folds):
    classes, one_hot = np.unique(y), pd.get_dummies(X).to_numpy(float)
    sets, right = np.zeros((len(y), len(classes)), bool), np.zeros(len(y), bool)
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y):
        model.fit(X.iloc[train], y[train])
        sets[np.ix_(test, np.searchsorted(classes, model.classes_))] = model.predict_set(
            X.iloc[test]
        )
        if peer is None:
            right[test] = model.predict(X.iloc[test]) == y[test]
        else:
            right[test] = peer.fit(one_hot[train], y[train]).predict(one_hot[test]) == y[test]
    report, vague = set_report(y, sets, classes), sets.sum(-1) > 1
    return {
        "determinacy": report.determinacy,
        "single accuracy": report.single_accuracy,
        "set accuracy": report.set_accuracy,
        "peer on those rows": right[vague].mean() if vague.any() else None,
        "u65": report.u65,
        "u80": report.u80,
        "peer": right.mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, default=10)
    arguments = parser.parse_args()
    data = {path.stem: read(path) for path in sorted(arguments.folder.glob("*.csv"))}
    if not data:
        parser.error(f"{arguments.folder} holds no CSV file")
    warnings.filterwarnings("ignore", "The least populated class")
    for name, pair in MODELS.items():
        rows = {key: evaluate(*rows, *pair, arguments.folds) for key, rows in data.items()}
        table = 100 * pd.DataFrame(rows, dtype=float).T
        table.loc["mean"] = table.mean()
        print(f"| {name} | {' | '.join(table.columns)} |\n|---|{'--:|' * table.shape[1]}")
        for key, row in table.iterrows():
            print(f"| {key} | {' | '.join('-' if np.isnan(x) else f'{x:.1f}' for x in row)} |")
        print()


if __name__ == "__main__":
    main()

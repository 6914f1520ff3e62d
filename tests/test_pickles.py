"""Stored models open in every later release.

tests/pickles/ keeps a sample of each model in each format. Never rewrite one: run this file as a
script to add those that a new model or format needs.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from idmfast import IBM, IDM, Dirichlet, Interval
from idmfast._model import FORMAT

FOLDER = Path(__file__).parent / "pickles"


def idm_answers(model):
    grown = model.observe([model.categories[0]], by=["z"]) if model.shape else model
    return model.categories, model.groups, model.exhaustive, grown.probability()


# For each name: the model, and what must stay true of it.
SAMPLES = {
    "interval": (Interval([0, 0.5], [1, np.inf]), lambda x: x),
    "idm_open": (IDM.from_observations(["a", None, ("b", 1)], by=[7, 7, 9], s=1), idm_answers),
    "idm_closed": (IDM([1, 2.5], categories=["z", "a"]), lambda m: m.expectation([1, 2])),
    "idm_sparse": (IDM(sparse.csr_array([[0, 2, 0], [1, 0, 4]]), [1, 3]), idm_answers),
    "ibm": (IBM(pd.Series({"u": 1, "v": 0}), trials=6, s=1), lambda m: (m.groups, m.cdf(0.2))),
    "dirichlet": (Dirichlet({"a": 1, "b": 3}), lambda m: (m.categories, m.alpha.tolist())),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_fresh_and_stored_pickles_open_whole(name):
    model, answers = SAMPLES[name]
    assert (FOLDER / f"{name}.{FORMAT}.pickle").exists()
    for data in [pickle.dumps(model), *(path.read_bytes() for path in FOLDER.glob(f"{name}.*"))]:
        assert answers(pickle.loads(data)) == answers(model)
        assert b"idmfast._" not in data


def test_an_unpickled_model_is_read_only():
    model = pickle.loads(pickle.dumps(SAMPLES["idm_open"][0]))
    assert not (model.counts.flags.writeable or model.s.flags.writeable)


def test_a_later_format_is_refused():
    state = IDM([1]).__getstate__() | {"format": FORMAT + 1}
    with pytest.raises(ValueError, match="upgrade idmfast"):
        object.__new__(IDM).__setstate__(state)


if __name__ == "__main__":
    for name, (model, _) in SAMPLES.items():
        if not (path := FOLDER / f"{name}.{FORMAT}.pickle").exists():
            path.write_bytes(pickle.dumps(model, protocol=4))

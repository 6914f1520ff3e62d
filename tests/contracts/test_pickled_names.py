"""Whatever a release could pickle is still found under the name that the pickle holds.

pickles/names.txt has the public classes and functions of every release, and the private ones that
their instances name. Only ever add to it.
"""

import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from references import assert_close

from idmfast.classify import u65_scorer

FOLDER = Path(__file__).parent / "pickles"
NAMES = [line.split() for line in (FOLDER / "names.txt").read_text("utf-8").splitlines()]
PUBLIC = ["idmfast", "idmfast.classify", "idmfast.families", "idmfast.network", "idmfast.plot"]


def reference(module, name):
    return f"c{module}\n{name}\n.".encode()


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_a_released_name_is_todays_object(module, name):
    found = pickle.loads(reference(module, name))
    assert callable(found)
    home = ".".join(module.split(".")[:2])
    public = importlib.import_module(home if home in PUBLIC else "idmfast")
    assert found is getattr(public, name, found)


def test_a_module_that_is_gone_is_found_before_idmfast_is_imported():
    code = f"import pickle; pickle.loads({reference('idmfast._threads', 'threads')})"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("release", [1, 2])
def test_a_stored_search_scores_as_it_did(release):
    search = pickle.loads((FOLDER / f"search.{release}.pickle").read_bytes())
    X = [["ab"[i > 9] if i % 7 else None, i, i % 3] for i in range(24)]
    y = [i > 11 for i in range(24)]
    assert search.scoring == u65_scorer
    assert_close(search.score(X, y), (22 + 2 * 0.65) / 24)


@pytest.mark.parametrize("release", [1, 2])
def test_a_stored_simulation_keeps_its_groups(release):
    simulation = pickle.loads((FOLDER / f"simulation.{release}.pickle").read_bytes())
    assert_close(simulation.cdf({"v": 0.3, "u": 0.6}).inner, [[0.65, 0], [0.95, 0.4]])

"""Use from Cython, Numba, Dask, matplotlib and notebooks."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from references import assert_close
from scipy import sparse

import idmfast
from idmfast import IBM, IDM, Bracket, ImpreciseMean, Interval, capi, distributed, plot
from idmfast.classify import NaiveCredalClassifier
from idmfast.network import CredalNetwork

PARENTS, LEAVES = np.array([3, 3, -1, 2, 2]), np.array([1.0, 2, 0, 0, 4])


def one_of_each(x):
    return (
        capi.expectation_bounds(x, x, 2),
        capi.entropy_bounds(x, 2),
        capi.expected_entropy_bounds(x, 2),
        capi.beta_cdf_bounds(x[0], x[1], 2, 0.3),
        capi.beta_sf_bounds(x[0], x[1], 2, 0.3),
        capi.beta_quantile_bounds(x[0], x[1], 2, 0.3),
        (capi.log_normalizer(x), 0.0),
    )


def test_an_outside_cython_module(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "examples/inner_loop.pyx", tmp_path)
    # Cython finds the .pxd on the path, which an editable install does not extend.
    path = {**os.environ, "PYTHONPATH": str(Path(idmfast.__file__).parents[1])}
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-i", "inner_loop.pyx"]
    subprocess.run(command, cwd=tmp_path, env=path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("inner_loop")
    assert module.total_width(np.array([1.0, 0]), np.array([6.0, 2]), 2) == 0.75
    for x in (np.arange(1.0, 6), np.arange(1.0, 900)):
        sums = LEAVES.copy()
        assert_close(module.one_of_each(x, PARENTS, sums), one_of_each(x), rtol=1e-13)
        assert sums.tolist() == [1, 2, 7, 3, 4]


def test_numba():
    numba = pytest.importorskip("numba")
    compiled = numba.njit(one_of_each)
    for x in (np.arange(1.0, 6), np.arange(1, 1800, dtype="i4")[::2]):
        assert_close(compiled(x), one_of_each(x), rtol=1e-13)
    assert (
        numba.njit(lambda: capi.event_bounds(1, 6, 2))()
        == capi.event_bounds(1, 6, 2)
        == (0.125, 0.375)
    )
    sums = numba.njit(lambda parents, counts: capi.node_sums(parents, counts))
    assert (
        sums(PARENTS, LEAVES).tolist()
        == capi.node_sums(PARENTS, LEAVES).tolist()
        == [1, 2, 7, 3, 4]
    )
    with pytest.raises(ValueError, match="cycle"):
        sums(np.array([-1, 2, 1]), np.ones(3))


@pytest.fixture
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as workers, Client(workers):
        yield


@pytest.fixture
def data(rng):
    """Sorted, so that partitions see different labels, and with one partition emptied."""
    y = np.sort(rng.integers(0, 3, 600))
    frame = pd.DataFrame(
        {
            "y": np.array(list("pqr"))[y],
            "text": np.where(
                rng.random(600) < 0.1, None, np.array(list("abcd"))[y + rng.integers(0, 2, 600)]
            ),
            "few": y * rng.integers(1, 3, 600),
            "many": y + rng.normal(size=600),
        }
    )
    parts = dd.from_pandas(frame, npartitions=6)
    return parts.map_partitions(lambda rows: rows[rows.index // 100 != 1])


@pytest.mark.filterwarnings("default")
def test_dask_counts_and_fits_as_memory_does(cluster, data):
    whole = data.compute()
    found = distributed.count(data, "text", by="y", s=1)
    expected = IDM.from_observations(whole.text, 1, by=whole.y)
    assert (found.groups, found.categories) == (expected.groups, expected.categories)
    assert found.probability() == expected.probability()
    declared = distributed.count(data.astype({"y": "category"}), "y")
    assert (declared.exhaustive, declared.total, declared.categories) == (
        True,
        500,
        ("p", "q", "r"),
    )

    X = whole.drop(columns="y")
    naive = distributed.fit(NaiveCredalClassifier(missing=["text"]), data, "y")
    assert naive.predict_interval(X) == NaiveCredalClassifier(missing=["text"]).fit(
        X, whole.y
    ).predict_interval(X)
    network = CredalNetwork([("y", "few")])
    assert distributed.fit(network, data).query("y", {"few": 2}) == network.fit(whole).query(
        "y", {"few": 2}
    )


def test_a_dask_fit_that_fails_in_its_second_pass_changes_nothing(data, monkeypatch):
    def fail(*_):
        raise OSError("a partition is gone")

    whole = data.compute()
    X = whole.drop(columns="y")
    model = NaiveCredalClassifier().fit(X, whole.few)
    expected = model.predict_interval(X)
    monkeypatch.setattr(distributed, "_naive_counts", fail)
    with pytest.raises(OSError, match="gone"):
        distributed.fit(model, data, "y")
    assert model.predict_interval(X) == expected


def test_dask_errors_name_no_position_among_merged_rows(data):
    with pytest.raises(ValueError, match="'text' has a missing value; drop"):
        distributed.fit(CredalNetwork([("y", "text")]), data)


def test_thinning_moves_cuts_only_a_little(monkeypatch, rng):
    monkeypatch.setattr(distributed, "MAX_DISTINCT", 500)
    frame = pd.DataFrame({"x": rng.random(20_000)}).assign(y=lambda rows: rows.x > 0.4)
    with dask.config.set(scheduler="sync"):
        model = distributed.fit(NaiveCredalClassifier(), dd.from_pandas(frame, npartitions=4), "y")
    assert np.abs(model.cuts_[0] - 0.4).max() < 0.01


def test_plots_draw_the_models_numbers_on_the_given_axes():
    _, (one, two, three) = plt.subplots(3)
    model = IDM({"a": 1, "b": 5})
    assert plot.intervals(model, ax=one) is one
    assert_close(np.array(one.collections[0].get_segments())[..., 0].T, model.probability())
    assert [label.get_text() for label in one.get_yticklabels()] == ["a", "b"]
    u, upper = plot.cdf(model, "a", ax=two).lines[0].get_data()
    assert_close(upper, model.cdf(u, "a").upper)
    assert plot.density(IBM(0, trials=3), ax=three).get_ylabel() == "density"
    for other in (
        IBM([1, 2], trials=4),
        ImpreciseMean([1], support=(0, 2)),
        Bracket(Interval(1, 2), Interval(0, 3)),
    ):
        assert plot.intervals(other).get_xlabel()
    with pytest.raises(ValueError, match="select one"):
        plot.cdf(model)
    plt.close("all")


@pytest.mark.parametrize("label", ["$", "$$", r"$\frac$ 5", r"a\$b$", "_x"])
def test_labels_in_plots_stay_text(label):
    model = IDM({label: 1, "b": 2, "c": 3}, exhaustive=True)
    tree = idmfast.TreeIDM(idmfast.CategoryTree({"all": [label, "b"]}), [1, 2])
    curve = plot.survival(idmfast.ImpreciseSurvival([1], [1]), label=label, level=None)
    pictures = [
        (ax := plot.simplex(model), ax.texts),
        (ax := plot.cdf(model, label), [ax.xaxis.label]),
        (ax := plot.density(model, label), [ax.xaxis.label]),
        (ax := plot.intervals(model), ax.get_yticklabels()),
        (ax := plot.tree(tree), ax.get_yticklabels()),
        (curve, curve.get_legend().get_texts()),
    ]
    for ax, texts in pictures:
        ax.figure.canvas.draw()
        drawn = [text._preprocess_math(text.get_text()) for text in texts]
        assert any(not is_math and (label in x or repr(label) in x) for x, is_math in drawn)
    plt.close("all")
    assert "mathjax_ignore" in model._repr_html_()


def test_notebook_tables_are_short_and_escaped():
    assert "<td>&lt;b&gt;</td><td>0.5</td><td>1</td>" in IDM({"<b>": 2})._repr_html_()
    large = (
        IDM(sparse.eye_array(10**5)),
        IDM(np.ones((9, 9, 9))),
        IBM(np.ones(99), trials=3),
        Interval(np.ones((9, 9)), 2),
    )
    for value in large:
        assert value._repr_html_().count("<tr>") == 13
    assert "outer upper" in Bracket(Interval(1, 2), Interval(0, 3))._repr_html_()

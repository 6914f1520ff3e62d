"""Columns and frames that only a guess could read as counts, and their close relatives."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from idmfast import IBM, IDM, ContingencyTable, Dirichlet, log_evidence, probability_bounds
from idmfast._base.frames import take_rows

STARS = pd.DataFrame({"stars": [5, 5, 5, 4, 1, 5], "shop": [1, 1, 2, 2, 2, 2]})
READERS = [IDM, IDM({5: 1, 4: 2}).update, probability_bounds, lambda x: log_evidence(x, 1)]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "column",
    [
        STARS.stars,
        STARS.stars[STARS.shop == 2],
        STARS[["stars"]],
        STARS.stars.astype(str),
        pl.from_pandas(STARS)["stars"],
    ],
)
def test_observations_are_not_counts(read, column):
    with pytest.raises(ValueError, match="from_observations"):
        read(column)


def test_columns_that_are_counts():
    for counts in (
        STARS.stars.value_counts().sort_index(),
        STARS.stars.rename(None).value_counts().sort_index(),
        STARS.groupby("stars").size(),
        STARS.groupby("stars").shop.count(),
        pd.Series([1, 1, 4]),
        pl.Series([1, 1, 4]),
        pd.DataFrame([[1, 1, 4]]).iloc[0],
    ):
        assert IDM(counts).counts.tolist() == [1, 1, 4]
    assert IDM(pl.Series("votes", [1, 4]), categories=["a", "b"]).counts.tolist() == [1, 4]
    assert IBM(STARS.shop, failures=STARS.stars).shape == (6,)
    assert Dirichlet(STARS.stars).alpha.tolist() == STARS.stars.tolist()


@pytest.mark.parametrize("read", [*READERS, ContingencyTable])
@pytest.mark.parametrize(
    "sizes",
    [
        STARS.groupby("stars", as_index=False).size(),
        STARS.groupby(["stars", "shop"], as_index=False).size(),
        STARS.groupby("stars").size().reset_index(),
        STARS.groupby("stars").size().reset_index(name="n"),
        pa.table(STARS).group_by("stars").aggregate([("shop", "count")]),
    ],
)
def test_labels_beside_their_sizes_are_refused(read, sizes):
    with pytest.raises(ValueError, match="weights="):
        read(sizes)


def test_a_category_may_be_called_size():
    returns = pd.DataFrame({"colour": [1, 2], "size": [3, 4]})
    model = IDM(returns, categories=["colour", "size"])
    assert model.update(returns).counts.tolist() == [[2, 6], [4, 8]]
    assert IDM(returns.set_axis(["north", "south"])).categories == ("colour", "size")


@pytest.mark.parametrize(
    "layout",
    [
        lambda: pa.array(["a", None, "c"], pa.string_view()),
        lambda: pa.array([b"a", None, b"c"], pa.binary_view()),
        lambda: pa.array([["a"], None, []], pa.list_(pa.string_view())),
        lambda: pa.RunEndEncodedArray.from_arrays([2, 3], ["a", "c"]),
        lambda: pa.array(["a", None, "c"]).dictionary_encode(),
    ],
)
def test_rows_of_every_arrow_layout(layout):
    column, rows = layout(), np.array([2, 0, 1, 2])
    expected = [column.to_pylist()[row] for row in rows]
    assert take_rows(column, rows).to_pylist() == expected
    assert take_rows(pa.table({"x": column}), rows)["x"].to_pylist() == expected


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "u1", object])
@pytest.mark.parametrize("shape", [(1, 3), (128, 2), (300, 7), (0, 2)])
def test_a_frame_gives_the_numbers_of_its_array(dtype, shape):
    counts = np.random.default_rng(0).integers(9, size=shape)
    frame = pd.DataFrame(np.asfortranarray(counts.astype(dtype)))
    assert np.array_equal(IDM(frame).update(frame).counts, 2 * counts)
    lower = counts / (counts.sum(1, keepdims=True) + 2)
    np.testing.assert_allclose(probability_bounds(frame).lower, lower, rtol=1e-15)


def test_objects_of_several_types():
    cells = np.array([[1, Fraction(1, 2)], [Decimal(3), 2**70]], object)
    assert IDM(cells.T).counts.tolist() == [[1, 3], [0.5, 2.0**70]]
    with pytest.raises(TypeError, match=r"'2' at position \(1, 0\)"):
        IDM(np.array([[1, "2"], [3, 4]], object).T)
    with pytest.raises(ValueError, match="inf"):
        IDM(np.array([1, 10**400], object))

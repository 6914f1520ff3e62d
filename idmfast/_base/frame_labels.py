"""Reads a column of any dataframe library as labels: a NumPy array, or codes with their values."""

import datetime
import sys
import zoneinfo
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.frames import (
    COLUMNS,
    PANDAS_COLUMNS,
    cast,
    kind_of,
    narwhal,
    native,
    to_numpy,
    type_name_of,
    unwrapped,
)
from idmfast._kernels.labels import hashing
from idmfast._kernels.labels.hashing import Codes, TextTable

BLOCK_ROWS = 2**14
EXACT_IN_LISTS = "string", "large_string", "int", "uint", "bool"  # times may lose nanoseconds


class Encoded(NamedTuple):
    """A column as positions in `values`, with -1 for a null."""

    codes: NDArray[Any]
    values: Any  # a TextTable or a column, which may have repeats, nulls and unused entries
    is_declared: bool = False  # whether `values` lists all that can occur
    is_ordered: bool = False


class Instants(NamedTuple):
    """A column of the two types that NumPy lacks: zoned times, in UTC; or without a zone, dates."""

    array: NDArray[Any]
    zone: datetime.tzinfo | None


def labels_of(column: Any) -> NDArray[Any] | Encoded | Instants:
    """A column with every value kept exactly, and without a Python object for each row."""
    column, name = unwrapped(column)
    if name not in PANDAS_COLUMNS:
        return _arrow_labels(column, name)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    array = getattr(column, "array", column)
    if array.dtype.name == "category":
        return Encoded(array.codes, array.categories, is_declared=True, is_ordered=array.ordered)
    if array.dtype.type is str:
        return np.asarray(array)
    if array.dtype.kind == "b":
        return Encoded(array.to_numpy(np.int8, na_value=-1), [False, True])
    if zone := getattr(array.dtype, "tz", None):
        return Instants(array.asi8.view(array.dtype.base), zone)
    if hasattr(array, "asi8"):  # periods
        codes, firsts = _by_first_rows(array, array.asi8)
        return Encoded(codes, firsts.tolist())
    # pandas takes over 40 bytes for each row that it encodes at once.
    blocks = (
        array[at : at + BLOCK_ROWS].factorize() for at in range(0, len(array) + 1, BLOCK_ROWS)
    )
    codes, distinct = _joined(blocks, len(array))
    return Encoded(
        codes, np.concatenate([np.asarray(x) for x in distinct if len(x)] or [np.empty(0)])
    )


def ordered_categories(column: Any) -> list[Any] | None:
    """From the lowest; None unless the column's type declares an order."""
    column, name = unwrapped(column)
    if name in PANDAS_COLUMNS:
        return column.dtype.categories.tolist() if getattr(column.dtype, "ordered", False) else None
    if name != "pyarrow.ChunkedArray":
        return column.dtype.categories.to_list() if type_name_of(column) == "Enum" else None
    if not getattr(column.type, "ordered", False):
        return None
    orders = {tuple(x.dictionary.to_pylist()) for x in column.chunks}
    if len(orders) > 1:
        raise ValueError("the chunks of an ordered column list different categories; unify them")
    return list(orders.pop()) if orders else []


def short_list(value: Any) -> Any:
    """A short column as a list, which needs no coding, if that loses nothing. Else the value."""
    column, name = unwrapped(value)
    if name not in COLUMNS or len(column) > hashing.LONGEST_SHORT_COLUMN or name == "pandas.Index":
        return value
    if name in PANDAS_COLUMNS:
        return column.tolist()
    is_arrow = name.startswith("pyarrow")
    if not str(column.type if is_arrow else column.dtype).lower().startswith(EXACT_IN_LISTS):
        return value
    return column.to_pylist() if is_arrow else column.to_list()


def _joined(parts: Iterable[tuple[NDArray[Any], Any]], rows: int) -> tuple[NDArray[Any], list[Any]]:
    """Codes into the values of all parts, end to end, and those values."""
    codes, values, row, offset = np.empty(rows, np.int32), [], 0, 0
    for own, distinct in parts:
        codes[row : row + len(own)] = np.where(own < 0, -1, own.astype(np.intp) + offset)
        row, offset = row + len(own), offset + len(distinct)
        values.append(distinct)
    return codes, values


def lists(column: Any, texts: TextTable) -> bool:
    """Whether a column is these texts in order, which is much quicker to tell than its labels."""
    column, name = unwrapped(column)
    if name not in PANDAS_COLUMNS:
        return type_name_of(column) == "String" and hashing.lists(column, texts)
    is_objects = column.dtype.type in (str, np.object_)
    return is_objects and texts.is_listed_by(np.ascontiguousarray(column, object))


def _arrow_labels(column: Any, name: str) -> NDArray[Any] | Encoded | Instants:
    if (type_name := type_name_of(column)) == "String":
        return Encoded(*hashing.encode_text(column))
    series = narwhal(column)
    dtype = series.dtype
    if type_name == "Categorical" and name == "pyarrow.ChunkedArray":
        return _dictionary(column)
    if type_name == "Enum":
        return Encoded(_codes(column.to_physical()), column.dtype.categories, True, True)
    if type_name == "Categorical":  # polars shares its categories among unrelated columns
        codes, firsts = _by_first_rows(series, _codes(column.to_physical()))
        return Encoded(codes, cast(firsts, "String").to_native())
    if (zone := getattr(dtype, "time_zone", None)) or type_name == "Date":
        return Instants(np.asarray(column), _zone(zone) if zone else None)
    if type_name == "Time" and _has_nanoseconds(column, name):
        raise ValueError(
            "a time of day with nanoseconds is no label, as Python cannot hold it; "
            "round it to microseconds, or cast it to a duration"
        )
    if type_name in ("Decimal", "Binary", "Time") and len(series) > series.null_count():
        return _as_objects(series, name)
    if type_name == "Boolean" and series.null_count():
        return Encoded(_codes(cast(series, "Int8").to_native()), [False, True])
    if kind_of(column) == "i" and series.null_count():  # floats would merge large ones
        return np.ma.array(series.fill_null(0).to_numpy(), mask=series.is_null().to_numpy())
    return to_numpy(column)


def _as_objects(series: Any, name: str) -> Encoded:
    """With one Python object for each distinct value. Ranking, which sorts, is the last resort."""
    if name.startswith("pyarrow"):
        with suppress(NotImplementedError):
            codes, values, *_ = _dictionary(series.to_native().dictionary_encode())
            return Encoded(codes, values.to_pylist())
    elif not series.null_count() and str(series.dtype) != "Binary":
        ticks = series.to_native().to_physical().cast(int, strict=False)
        if not ticks.null_count():  # a decimal may have more digits than int64
            codes, firsts = _by_first_rows(series, ticks.to_numpy())
            return Encoded(codes, firsts.to_list())
    codes, firsts = _by_first_rows(series, _codes(series.rank("dense")))
    return Encoded(codes, firsts.to_list())


def _zone(name: str) -> datetime.tzinfo | None:
    if name == "UTC":
        return datetime.UTC
    return (
        datetime.datetime.strptime(name, "%z").tzinfo
        if name[0] in "+-"
        else zoneinfo.ZoneInfo(name)
    )


def _has_nanoseconds(times: Any, name: str) -> bool:
    if name.startswith("pyarrow") and times.type.unit != "ns":
        return False
    return bool((cast(narwhal(times), "Int64").drop_nulls().to_numpy() % 1000).any())


def _dictionary(column: Any) -> Encoded:
    pyarrow, chunks = sys.modules["pyarrow"], column.chunks or [column.combine_chunks()]
    values = chunks[0].dictionary
    if all(chunk.dictionary.equals(values) for chunk in chunks[1:]):
        codes = _codes(pyarrow.chunked_array([chunk.indices for chunk in chunks]))
    else:
        codes, parts = _joined(((_codes(x.indices), x.dictionary) for x in chunks), len(column))
        values = pyarrow.chunked_array(parts)
    return Encoded(codes, values)


def _codes(column: Any) -> NDArray[Any]:
    series = narwhal(native(column))
    if series.null_count() or str(series.dtype) == "UInt64":
        series = cast(series, "Int32").fill_null(-1)
    return series.to_numpy()


def _by_first_rows(series: Any, identities: NDArray[Any]) -> tuple[NDArray[Any], Any]:
    """Codes for the rows, and the first row with each code."""
    table = hashing.KeyTable(identities)
    size = len(table.distinct())
    rows = Codes(table.codes, 0, np.arange(size)).first_rows(size)
    return table.codes, series[rows[:-1]]

"""The boundary to the dataframe libraries. Only this and `frame_labels` tell them apart.

polars and pyarrow are read through narwhals, and so is a pandas column that Arrow backs. pandas
alone has an index. xarray, and whatever else can convert itself to pandas, does so. A library is
known by the classes of what arrives, so none is imported unless the caller has done that.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CLASSES = {
    "pandas": ("DataFrame", "Series", "Index", "ExtensionArray"),
    "polars": ("DataFrame", "Series", "LazyFrame"),
    "pyarrow": ("Table", "ChunkedArray", "Array", "RecordBatch"),
    "narwhals": ("DataFrame", "Series", "LazyFrame"),
    "xarray": ("DataArray",),
    "dask": ("DataFrame", "Series"),
}
_FRAMES = {"pandas.DataFrame", "polars.DataFrame", "pyarrow.Table"}
_INDEXED = {"pandas.DataFrame", "pandas.Series"}
PANDAS_COLUMNS = {"pandas.Series", "pandas.Index", "pandas.ExtensionArray"}
COLUMNS = {*PANDAS_COLUMNS, "polars.Series", "pyarrow.ChunkedArray"}
_READ_AS_THEY_ARE = {"", *_FRAMES, *COLUMNS}
CATEGORICAL = "C"
_KINDS = {
    **{f"{sign}Int{bits}": "i" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{f"Float{bits}": "f" for bits in (16, 32, 64)},
    **{"Boolean": "b", "Datetime": "M", "Date": "M", "Duration": "m"},
    **{"Enum": CATEGORICAL, "Categorical": CATEGORICAL},
}
_type_names: dict[Any, str] = {}  # by family of types, since narwhals is slow to wrap a column


@lru_cache(maxsize=256)
def _class_name(cls: type) -> str:
    for base in cls.__mro__:
        library = str(base.__module__).partition(".")[0]
        if base.__name__ in _CLASSES.get(library, ()):
            return f"{library}.{base.__name__}"
    return "other" if hasattr(cls, "to_pandas") else ""


def _named(value: Any) -> tuple[Any, str]:
    """The value as one of the classes that are read as they are, and that class's name."""
    name = _class_name(type(value))  # type: ignore[arg-type]
    if name in _READ_AS_THEY_ARE:
        return value, name
    if name.startswith("narwhals"):
        return _named(value.to_native())
    if name == "polars.LazyFrame":
        raise TypeError("a LazyFrame holds no data yet; call .collect() on it")
    if name.startswith("dask"):
        raise TypeError("Dask holds no data yet; call .compute(), or use idmfast.distributed")
    if name == "pyarrow.Array":
        return _named(sys.modules["pyarrow"].chunked_array([value]))
    if name == "pyarrow.RecordBatch":
        return _named(sys.modules["pyarrow"].Table.from_batches([value]))
    if name == "xarray.DataArray" and not value.indexes:
        return value.to_numpy(), ""
    if name == "xarray.DataArray" and value.ndim > 2:
        raise ValueError(
            f"labels can be matched on two axes, but this DataArray has {value.dims}; "
            "stack the leading ones, or pass .to_numpy() to go by position"
        )
    return _named(value.to_pandas())


def unwrapped(value: Any) -> tuple[Any, str]:
    """As `_named`, with a pandas column giving way to any Arrow data that back it."""
    value, name = _named(value)
    if name in PANDAS_COLUMNS and str(getattr(value.dtype, "storage", "")).startswith("pyarrow"):
        return _named(getattr(value, "array", value).__arrow_array__())
    return value, name


@lru_cache(1)
def _narwhals() -> Any:
    import narwhals.stable.v2  # only once a frame or a series has arrived

    return narwhals.stable.v2


def narwhal(value: Any) -> Any:
    return _narwhals().from_native(value, eager_only=True, allow_series=True)


def cast(series: Any, type_name: str) -> Any:
    return series.cast(getattr(_narwhals(), type_name))


def native(value: Any) -> Any:
    """An xarray object as pandas or NumPy has it, an Arrow array in chunks, and the like."""
    return _named(value)[0]


def is_frame(value: Any) -> bool:
    return _named(value)[1] in _FRAMES


def is_column(value: Any) -> bool:
    return _named(value)[1] in COLUMNS


def is_index(value: Any) -> bool:
    return _class_name(type(value)) == "pandas.Index"  # type: ignore[arg-type]


def index_of(value: Any) -> Any:
    """The labels of the rows; None unless pandas holds them."""
    value, name = _named(value)
    return value.index if name in _INDEXED else None


def has_row_labels(frame: Any) -> bool:
    """An index of integers without a name only numbers the rows, whatever its order."""
    index = index_of(frame)
    return index is not None and (index.dtype.kind != "i" or index.name is not None)


def is_default_index(index: Any) -> bool:
    """Whether it is the 0, 1, ... that pandas gives to rows without labels."""
    is_range = type(index).__name__ == "RangeIndex" and index.name is None
    return is_range and (index.start, index.step) == (0, 1)


def has_distinct_labels(index: Any) -> bool:
    """Whether none is repeated or missing."""
    return index.is_unique and not any(x.hasnans for x in levels_of(index) or [index])


def with_flat_index(value: Any) -> Any:
    """A Series with tuples in place of a MultiIndex."""
    value, name = _named(value)
    is_nested = name == "pandas.Series" and value.index.nlevels > 1
    return value.set_axis(value.index.to_flat_index()) if is_nested else value


def without_index(frame: Any) -> Any:
    frame, name = _named(frame)
    return frame.reset_index(drop=True) if name in _INDEXED else frame


def name_of(column: Any) -> Any:
    return getattr(column, "name", None) if is_column(column) else None


def title_of(value: Any) -> str | None:
    """The name of a column, or of a frame's only column, as text."""
    if isinstance(value, list | np.ndarray):
        return None
    name = names_of(value)[0] if is_frame(value) and value.shape[1] == 1 else name_of(value)
    return None if name is None else str(name) or None


def names_of(frame: Any) -> Any:
    frame, name = _named(frame)
    return frame.column_names if name == "pyarrow.Table" else frame.columns


def columns_of(frame: Any) -> list[Any]:
    frame, name = _named(frame)
    if name in _INDEXED:
        return [column for _, column in frame.items()]
    return frame.columns if name == "pyarrow.Table" else frame.get_columns()


def levels_of(index: Any) -> list[Any] | None:
    """The columns of a MultiIndex; None for anything else."""
    if _named(index)[1] != "pandas.Index" or not hasattr(index, "levels"):
        return None
    return [index.get_level_values(level) for level in range(index.nlevels)]


def value_counts_of(value: Any) -> list[Any] | None:
    """The two fields of what Arrow's `value_counts` returns; None for anything else."""
    value, name = _named(value)
    if name != "pyarrow.ChunkedArray" or value.type.num_fields != 2:
        return None
    fields = [value.type.field(i).name for i in range(2)]
    return value.flatten() if fields == ["values", "counts"] else None


def take_rows(table: Any, rows: slice | NDArray[np.intp]) -> Any:
    """By position, from a frame, a column or an array."""
    table, name = _named(table)
    if name in _INDEXED:
        return table.iloc[rows]
    if not name.startswith("pyarrow") or isinstance(rows, slice):
        return table[rows]
    with suppress(NotImplementedError):
        return table.take(rows)
    pyarrow = sys.modules["pyarrow"]
    if name in _FRAMES:
        return pyarrow.table([take_rows(x, rows) for x in table.columns], table.column_names)
    # pyarrow has no `take` for views or runs, nor for any type that holds them.
    values, is_runs = table.to_pylist(), pyarrow.types.is_run_end_encoded(table.type)
    taken = [values[row] for row in rows.tolist()]
    return pyarrow.chunked_array([taken], table.type.value_type if is_runs else table.type)


def take_columns(frame: Any, positions: Sequence[int]) -> Any:
    frame, name = _named(frame)
    if name in _INDEXED:
        return frame.iloc[:, list(positions)]
    return narwhal(frame)[:, list(positions)].to_native()


def distinct_rows(frame: Any) -> list[tuple[Any, ...]]:
    """In order of appearance."""
    return list(dict.fromkeys(zip(*map(to_list, columns_of(frame)), strict=True)))


def with_levels_of(index: Any, other: Any) -> Any:
    """In the other's order of levels, if they have the same names. pandas goes by position."""
    if index.nlevels == 1 or index.names == (names := getattr(other, "names", [])):
        return index
    is_shuffled = len(set(names)) == index.nlevels == len(names) and set(names) == set(index.names)
    return index.reorder_levels(list(map(index.names.index, names))) if is_shuffled else index


def order_of(index: Any, wanted: Any) -> NDArray[np.intp] | None:
    """Where each wanted label stands in an index; None unless both have the same ones, once."""
    if len(index) != len(wanted) or not (index.is_unique and wanted.is_unique):
        return None
    order = with_levels_of(index, wanted).get_indexer(wanted)
    return order if order.min(initial=0) >= 0 else None


def matrix_of(frame: Any) -> Any:
    """A pandas frame of NumPy's numbers, or of booleans alone, as a dense or sparse array.

    None for any other frame.
    """
    frame, name = _named(frame)
    if name != "pandas.DataFrame":
        return None
    dtypes = set(frame.dtypes.to_numpy())
    kinds = {x.kind for x in dtypes}
    if not (kinds <= set("iuf") or kinds == {"b"}):
        return None
    if all(isinstance(x, np.dtype) for x in dtypes):
        return frame.to_numpy()
    is_sparse = all(np.array_equal(getattr(x, "fill_value", np.nan), 0) for x in dtypes)
    return frame.sparse.to_coo() if is_sparse else None


def has_zone(column: Any) -> bool:
    """Whether a column or an array of times has a time zone."""
    column, name = unwrapped(column)
    if not name or name in PANDAS_COLUMNS:
        return getattr(column.dtype, "tz", None) is not None
    return getattr(narwhal(column).dtype, "time_zone", None) is not None


def kind_of(column: Any) -> str:
    """NumPy's letter for the type of a column or an array, or CATEGORICAL."""
    column, name = unwrapped(column)
    if not name:
        return column.dtype.kind
    if name in PANDAS_COLUMNS:
        return CATEGORICAL if column.dtype.name == "category" else column.dtype.kind
    return _KINDS.get(type_name_of(column), "O")


def type_name_of(column: Any) -> str:
    """What narwhals calls the type of a polars or Arrow column, such as "String"."""
    family = type(column.dtype) if hasattr(column, "dtype") else column.type.id
    if family not in _type_names:
        _type_names[family] = type(narwhal(column).dtype).__name__
    return _type_names[family]


def to_numpy(value: Any) -> NDArray[Any]:
    """A frame or a column. A null among numbers is NaN, and a time with a zone is in UTC."""
    value, name = unwrapped(value)
    if name == "pandas.DataFrame":
        dtypes = set(value.dtypes.to_numpy())
        are_numbers = all(x.kind in "biuf" for x in dtypes)
        if are_numbers and not all(isinstance(x, np.dtype) for x in dtypes):
            return value.to_numpy(np.float64, na_value=np.nan)
        return value.to_numpy()
    is_uniform = name == "polars.DataFrame" and len(set(map(type, value.dtypes))) == 1
    if is_uniform and kind_of(value.to_series()) in "if":
        return value.to_numpy()
    if name in _FRAMES:
        columns = [to_numpy(column) for column in columns_of(value)]
        dtype = None if all(x.dtype.kind in "biuf" for x in columns) else object
        return np.array(columns, dtype).reshape(value.shape[::-1]).T
    if name in PANDAS_COLUMNS:
        if getattr(value.dtype, "tz", None):
            return value.to_numpy(value.dtype.base)
        if isinstance(value.dtype, np.dtype):
            return value.to_numpy()
        if value.dtype.kind in "biu" and value.isna().any():
            return value.to_numpy(np.float64, na_value=np.nan)
        return np.asarray(value)
    kind = kind_of(value)
    if kind in (CATEGORICAL, "O"):
        return np.fromiter(to_list(value), object, len(value))
    if kind == "b" and (series := narwhal(value)).null_count():
        value = cast(series, "Float64").to_native()
    return np.asarray(value)


def to_list(column: Any) -> list[Any]:
    column, name = _named(column)
    return column.tolist() if name in PANDAS_COLUMNS else narwhal(column).to_list()

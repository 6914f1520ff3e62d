"""Every kind of label, in every container, through every entry, is counted as `Counter` counts it.

Rows are drawn as indices into a kind's labels. They go in through one container, are asked for
through another, and the labels that come back are turned into indices again.
"""

import dataclasses
import datetime as dt
import enum
import functools
import pickle
import uuid
import zlib
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from idmfast import IBM, IDM, CoarseIDM, ContingencyTable, ImpreciseSurvival, Tally
from idmfast.classify import NaiveCredalClassifier, set_report
from idmfast.network import CredalNetwork

SEEN, UNSEEN = [0, 1, 2], 3  # each kind has four labels, and no row has the last
ROWS = 24


class Suit(enum.Enum):
    SPADES, HEARTS, CLUBS, DIAMONDS = range(4)


@dataclasses.dataclass(frozen=True)
class Point:
    x: int


@dataclasses.dataclass(frozen=True)
class Kind:
    labels: list
    arrow: tuple = ()  # the types that hold these labels
    numpy: tuple = ()
    pandas: tuple = ()


def moments(*texts):
    return [dt.datetime.fromisoformat(text) for text in texts]


TEXT = pa.string(), pa.large_string(), pa.string_view()
STRINGS = (np.dtypes.StringDType(na_object=None),) if hasattr(np.dtypes, "StringDType") else ()
BERLIN, NANO = ZoneInfo("Europe/Berlin"), pd.Timedelta(1, "ns")
AUTUMN = moments(*(f"2021-10-31 {hour:02}:30Z" for hour in (1, 0, 3, 2)))  # 02:30 twice in Berlin
DAYS = [dt.date(2024, 2, 29), dt.date(1969, 12, 31), dt.date(2024, 3, 1), dt.date(1970, 1, 1)]
KINDS = {
    "small integers": Kind([3, -7, 0, 1], (pa.int8(), pa.int64()), ("i1", ">i4", "f8"), ("Int16",)),
    "huge integers": Kind(
        [2**60 + 2, 2**60 + 1, -(2**63), 2**60], (pa.int64(),), ("i8",), ("Int64",)
    ),
    "unsigned": Kind([2**64 - 1, 5, 2**64 - 2, 2**63], (pa.uint64(),), ("u8",), ("UInt64",)),
    "beyond 64 bits": Kind([2**64 + 1, -1, 2**64, 2**64 - 1], (pa.decimal128(30, 0),)),
    "booleans": Kind([True, False], (pa.bool_(),), ("?",), ("boolean",)),
    "floats": Kind([0.1 + 0.2, 0.3, -1e300, 0.0], (pa.float64(),), ("f8",), ("Float64",)),
    "float32": Kind([0.7, 0.1, 2.5, 0.2], (pa.float32(), pa.float64()), ("f4", "f8"), ("Float32",)),
    "text": Kind(
        ["grün", "", "a long name, \U0001f600", "grun"],
        TEXT,
        ("U20", *STRINGS),
        ("string[python]", "string[pyarrow]"),
    ),
    "text with NULs": Kind(["a\0", "a", "a\0b", "a\0\0"], TEXT, STRINGS, ("string[python]",)),
    "bytes": Kind([b"\xff", b"", b"ab", b"a"], (pa.binary(),), ("S2",)),
    "bytes with NULs": Kind([b"a\0", b"a", b"\0", b""], (pa.large_binary(), pa.binary_view())),
    "decimals": Kind(
        [Decimal(x) for x in ("9.99", "0.10", "10000000000000000.01", "10000000000000000.02")],
        (pa.decimal128(20, 2), pa.decimal128(30, 4)),
    ),
    "dates": Kind(DAYS, (pa.date32(), pa.date64()), ("M8[D]", "M8[ns]"), ("M8[s]",)),
    "naive times": Kind(
        moments("2021-10-31 02:30", "1969-12-31 23:59:59.999", "2021-10-31", "2021-10-31 02:31"),
        (pa.timestamp("ms"), pa.timestamp("ns")),
        ("M8[ms]", "M8[ns]"),
        ("M8[us]",),
    ),
    "zoned times": Kind(
        [time.astimezone(BERLIN) for time in AUTUMN],
        (pa.timestamp("us", "Europe/Berlin"), pa.timestamp("ns", "UTC")),
        pandas=("datetime64[ns, Europe/Berlin]", "datetime64[us, Asia/Tokyo]"),
    ),
    "nanoseconds": Kind(
        [pd.Timestamp("2020") + n * NANO for n in (2, 1, 0, 3)],
        (pa.timestamp("ns"),),
        ("M8[ns]",),
        ("M8[ns]",),
    ),
    "zoned nanoseconds": Kind(
        [pd.Timestamp("2020", tz="UTC") + n * NANO for n in (2, 1, 0, 3)],
        (pa.timestamp("ns", "Europe/Berlin"),),
        pandas=("datetime64[ns, UTC]",),
    ),
    "durations": Kind(
        [dt.timedelta(seconds=x) for x in (86_400, -1, 0, 1)],
        (pa.duration("ms"), pa.duration("ns")),
        ("m8[s]", "m8[ns]"),
        ("m8[us]",),
    ),
    "short durations": Kind(
        [n * NANO for n in (1001, 1, 1000, 2)], (pa.duration("ns"),), ("m8[ns]",), ("m8[ns]",)
    ),
    "times of day": Kind(
        [dt.time(9, 30), dt.time(0), dt.time(9, 30, 0, 1), dt.time(23)],
        (pa.time64("us"), pa.time64("ns")),
    ),
    "periods": Kind(
        [pd.Period(f"2020-{month}", "M") for month in (3, 1, 12, 2)], pandas=("period[M]",)
    ),
    "intervals": Kind(
        [pd.Interval(*x) for x in ((1.0, 2.0), (0.0, 1.0), (0.0, 2.0), (2.0, 3.0))],
        pandas=("interval[float64, right]",),
    ),
    "tuples": Kind([("b", 2**60 + 1), ("a", 2**60 + 1), ("b", 2**60 + 2), ("a", 2**60 + 2)]),
    "tuples with dates": Kind([(1, DAYS[0]), (1, DAYS[1]), (0, DAYS[0]), (0, DAYS[1])]),
    "enums": Kind(list(Suit)),
    "fractions": Kind([Fraction(1, n) for n in (3, 7, 2, 9)]),
    "identifiers": Kind([uuid.UUID(int=n) for n in (2, 1, 2**100, 3)]),
    "other objects": Kind([Point(n) for n in (2, 1, 0, 3)]),
    "mixed types": Kind(["one", 1, DAYS[0], "two"]),
}


def is_single(number):
    return float(np.float32(number)) == number


def identity(label):
    """Equal for the spellings of one label, and for no others."""
    if isinstance(label, tuple):
        return tuple(map(identity, label))
    if isinstance(label, dt.date | np.datetime64):
        time = pd.Timestamp(label)
        return "time", time.tz is None, time.as_unit("ns").value
    if isinstance(label, dt.timedelta | np.timedelta64):
        return "duration", pd.Timedelta(label).as_unit("ns").value
    if isinstance(label, float | np.floating) and abs(label) < 9 and is_single(float(label)):
        return float(str(np.float32(label)))
    return label.item() if isinstance(label, np.generic) else label


# Containers. Each takes a list with None for missing.


def objects(values):
    return np.fromiter(values, object, len(values))


def in_numpy(dtype, values):
    if dtype in STRINGS:
        return np.array(values, dtype)
    plain = [x.to_numpy() if hasattr(x, "to_numpy") else x for x in values]
    if None not in values or np.dtype(dtype).kind in "fmM":
        return np.array(plain, dtype)
    filler = next(x for x in plain if x is not None)
    filled = np.array([filler if x is None else x for x in plain], dtype)
    return np.ma.array(filled, mask=[x is None for x in values])


def in_pandas(dtype, values):
    return pd.Series(objects(values), dtype=object).astype(dtype)


def categorical(values):
    """Not by pandas' own factorisation, which has its own idea of which labels are equal."""
    distinct = {identity(x): x for x in values if x is not None}
    codes = [-1 if x is None else list(distinct).index(identity(x)) for x in values]
    labels = [pd.Timestamp(x) if getattr(x, "tzinfo", None) else x for x in distinct.values()]
    index = pd.Index(objects(labels), dtype=object, tupleize_cols=False)
    return pd.Series(pd.Categorical.from_codes(codes, index))


def multi_index(values):
    levels = [categorical([x and x[level] for x in values]).array for level in range(2)]
    return pd.MultiIndex([x.categories for x in levels], [x.codes for x in levels])


def in_arrow(dtype, values):
    return pa.array(values, dtype)


def in_chunks(dtype, values):
    """With offsets into the buffers, and an empty chunk."""
    array = pa.array(values, dtype)
    return pa.chunked_array([array[:1], array[1:1], array[1:]])


def in_dictionaries(dtype, values):
    return pa.chunked_array(
        [pa.array(x, dtype).dictionary_encode() for x in (values[:2], values[2:])]
    )


def on_arrow(dtype, values):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, dtype)))


def in_polars(dtype, values):
    return pl.Series(pa.array(values, dtype))


@functools.cache
def containers(name):
    kind = KINDS[name]
    found = {"list": list, "objects": objects, "categorical": categorical}
    found["Series of objects"] = functools.partial(in_pandas, object)
    for holders, dtypes in (
        ([in_numpy], kind.numpy),
        ([in_pandas], kind.pandas),
        ([in_arrow], kind.arrow),
        ([in_chunks, in_polars], kind.arrow[-1:]),
        ([in_dictionaries, on_arrow], kind.arrow[:1]),
    ):
        found |= {f"{f.__name__} {x}": functools.partial(f, x) for f in holders for x in dtypes}
    if name.startswith("tuples"):
        found["MultiIndex"] = multi_index
    if name.startswith("text"):
        found["polars Categorical"] = lambda x: pl.Series(x, dtype=pl.Categorical)
    if name == "zoned times":
        found["in UTC"] = lambda values: [x and x.astimezone(dt.UTC) for x in values]
    return found


def frame_of(**columns):
    """In the library of the first column."""
    first = next(iter(columns.values()))
    if isinstance(first, pl.Series):
        return pl.DataFrame(columns)
    if isinstance(first, pa.Array | pa.ChunkedArray):
        return pa.table(columns)
    return pd.DataFrame({name: series_of(column) for name, column in columns.items()})


def series_of(column):
    if isinstance(column, pd.Series):
        return column
    if isinstance(column, pd.MultiIndex):
        return in_pandas(object, [None if pd.isna(key[0]) else key for key in column])
    if type(column) is np.ndarray and column.dtype.kind in "biufmM" and column.dtype.isnative:
        return pd.Series(column)
    return in_pandas(object, column if isinstance(column, list) else column.tolist())


class Case:
    """Rows as indices: `x` may have None for missing, `g` has none, and `coin` is 0 or 1."""

    def __init__(self, kind, holder, asker, has_missing, rng):
        self.labels, self._holder, self._asker = kind.labels, holder, asker
        self.seen = SEEN[: len(self.labels)]
        self.all = list(range(len(self.labels)))
        self.x, self.g, self.coin = (
            rng.permutation([*pool, *rng.choice(pool, ROWS - len(pool))]).tolist()
            for pool in (self.seen, self.seen, [0, 1])
        )
        if has_missing:
            self.x = [*self.seen, None, *self.x[len(self.seen) + 1 : -1], None]
        self.absent = self.x.count(None)
        self.counts = Counter(i for i in self.x if i is not None)
        self._indices = {identity(label): i for i, label in enumerate(self.labels)}

    def held(self, indices):
        return self._holder([None if i is None else self.labels[i] for i in indices])

    def asked(self, indices):
        return self._asker([None if i is None else self.labels[i] for i in indices])

    def scalars(self, indices):
        """Each label as the asking container hands it out."""
        column = self.asked(indices)
        if isinstance(column, pl.Series) and getattr(column.dtype, "time_unit", "") == "ns":
            column = column.to_arrow()  # polars would cut the nanoseconds off
        return [column[i] for i in range(len(indices))]

    def indices(self, labels):
        return [self._indices[identity(label)] for label in labels]

    def by_index(self, labels, values):
        indices = self.indices(labels)
        assert len(set(indices)) == len(indices)
        return dict(zip(indices, np.asarray(values).tolist(), strict=True))

    def cells(self, rows, columns, counts):
        table = self.by_index(rows, counts)
        return +Counter(
            {(i, j): n for i, row in table.items() for j, n in self.by_index(columns, row).items()}
        )

    @functools.cached_property
    def pairs(self):
        return Counter((i, j) for i, j in zip(self.g, self.x, strict=True) if j is not None)

    def lower(self, group, category):
        return self.pairs[group, category] / (self.g.count(group) + 2)

    def grouped(self):
        return IDM.from_observations(self.held(self.x), by=self.held(self.g))


def close(found, expected):
    assert np.size(found) == len(expected)
    assert np.abs(np.ravel(found) - expected).max() < 1e-12, (found, expected)


ENTRIES = []


def entry(check):
    ENTRIES.append(check)
    return check


@entry
def observations(case):
    model = IDM.from_observations(case.held(case.x))
    assert case.by_index(model.categories, model.counts) == case.counts
    assert model.s == 2 + case.absent
    askable = case.seen if model.exhaustive else case.all
    for i, label in zip(askable, case.scalars(askable), strict=True):
        close(model.probability(label).lower, [case.counts[i] / (ROWS + 2)])
    answer = model.probability().to_frame()
    close(answer["lower"], [case.counts[i] / (ROWS + 2) for i in case.indices(answer.index)])


@entry
def counts(case):
    numbers = [case.counts[i] for i in case.seen]
    model = IDM(numbers, categories=case.held(case.seen))
    assert case.by_index(model.categories, model.counts) == case.counts
    beside = frame_of(label=case.asked([*case.seen[::-1], None]), count=[*numbers[::-1], 5])
    for more in (IDM(beside), model.update(beside)):
        times = more.total / case.counts.total()
        assert case.by_index(more.categories, more.counts / times) == case.counts
        assert more.s == 7


@entry
def groups(case):
    model = pickle.loads(pickle.dumps(case.grouped()))
    assert case.cells(model.groups, model.categories, model.counts) == case.pairs
    for i, label in zip(case.seen, case.scalars(case.seen), strict=True):
        close(model.group(label).probability(label).lower, [case.lower(i, i)])
    dropped = IDM.from_observations(case.coin, by=case.held(case.x), missing="ignore")
    assert case.by_index(dropped.groups, dropped.total) == case.counts


def check_lookups(case, model, askable):
    cells = [(i, j) for i in case.all for j in askable]
    rows, columns = map(list, zip(*cells, strict=True))
    expected = [case.lower(*cell) for cell in cells]
    close(model.lookup(case.asked(rows), case.asked(columns)).lower, expected)
    labels = case.scalars(case.all)
    close([model.lookup(labels[i], labels[j]).lower for i, j in cells], expected)
    close(model.lookup(case.asked(rows), labels[1]).lower, [case.lower(i, 1) for i in rows])


@entry
def lookups(case):
    model = case.grouped()
    check_lookups(case, model, case.seen if model.exhaustive else case.all)


@entry
def growth(case):
    """The first rows lack a group and a category, which arrive in another container."""
    is_first = [0 not in pair for pair in zip(case.g, case.x, strict=True)]
    x, g, later_x, later_g = (
        [i for i, first in zip(column, is_first, strict=True) if first == wanted]
        for wanted in (True, False)
        for column in (case.x, case.g)
    )
    first = IDM.from_observations(case.held([1, *x]), by=case.held([1, *g]))
    first = IDM(first.counts, categories=first.categories, groups=first.groups, exhaustive=False)
    later = {"observations": case.asked(later_x), "by": case.asked(later_g)}
    for model in (first.observe(**later), first.update(IDM.from_observations(**later))):
        cells = case.cells(model.groups, model.categories, model.counts)
        assert cells == case.pairs + Counter([(1, 1)])


@entry
def keys_of_two_columns(case):
    by = frame_of(label=case.held(case.g), coin=case.coin)
    tally = Tally()
    tally.add(["a"] * ROWS, by=by)
    sizes = Counter(zip(case.g, case.coin, strict=True))
    keys = [(i, side) for i in case.all for side in (0, 1)]
    rows, sides = map(list, zip(*keys, strict=True))
    expected = [sizes[key] / (sizes[key] + 2) for key in keys]
    asked, labels = frame_of(label=case.asked(rows), coin=sides), case.scalars(case.all)
    swapped = (asked.select if isinstance(asked, pa.Table) else asked.__getitem__)(
        ["coin", "label"]
    )
    for model in (IDM.from_observations(["a"] * ROWS, by=by), tally):
        close(model.lookup(swapped, "a").lower, expected)
        close([model.lookup((labels[i], side), "a").lower for i, side in keys], expected)


@entry
def tally(case):
    made, half = Tally(), ROWS // 2
    made.add(case.held(case.x[:half]), by=case.held(case.g[:half]))
    made = pickle.loads(pickle.dumps(made))
    made.add(case.asked(case.x[half:]), by=case.asked(case.g[half:]))
    check_lookups(case, made, case.all)
    model = made.freeze()
    assert case.cells(model.groups, model.categories, model.counts) == case.pairs


@entry
def successes(case):
    model = IBM.from_observations(case.coin, by=case.held(case.g))
    wins = Counter(i for i, side in zip(case.g, case.coin, strict=True) if side)
    assert +Counter(case.by_index(model.groups, model.successes)) == wins
    assert model.group(case.scalars([1])[0]).trials == case.g.count(1)
    frame = model.probability().to_frame()
    close(frame["lower"], [wins[i] / (case.g.count(i) + 2) for i in case.indices(frame.index)])


@entry
def table(case):
    model = ContingencyTable.from_observations(case.held(case.g), case.held(case.x))
    model = pickle.loads(pickle.dumps(model))
    assert case.cells(model.rows, model.columns, model.counts) == case.pairs
    plain = ContingencyTable.from_observations(case.g, case.x)
    close([*model.association(*case.scalars([0, 1]))], [*plain.association(0, 1)])


@entry
def coarse(case):
    labels = case.scalars(case.seen)
    sets = [None if i is None else {labels[i]} for i in case.x]
    model = CoarseIDM(sets, categories=case.held(case.seen))
    for i in case.seen:
        close(model.probability(case.labels[i]).lower, [case.counts[i] / (ROWS + 2)])


@entry
def survival(case):
    model = ImpreciseSurvival(np.arange(1.0, ROWS + 1), [True] * ROWS, by=case.held(case.g))
    assert sorted(case.indices(model.groups)) == case.seen
    for i, label in zip(case.seen, case.scalars(case.seen), strict=True):
        later = Counter(case.g[10:])[i]
        close(model.group(label).survival(10.5).lower, [later / (case.g.count(i) + 2)])


def check_features(case, model):
    plain = NaiveCredalClassifier(categorical_features="all").fit(
        objects(case.x)[:, None], case.coin
    )
    for rows in ([*case.all, None], case.all * 33):  # few rows are read in another way
        found = model.predict_interval(frame_of(x=case.asked(rows)))
        close(found.lower, plain.predict_interval(objects(rows)[:, None]).lower.ravel())


@entry
def features(case):
    model = NaiveCredalClassifier(categorical_features="all")
    model.fit(frame_of(x=case.held(case.x)), case.coin)
    check_features(case, pickle.loads(pickle.dumps(model)))


@entry
def classes(case):
    """Fractional floats and mixed types are refused, as scikit-learn refuses them."""
    X, model = np.array(case.g)[:, None], NaiveCredalClassifier(0.01, categorical_features="all")
    if isinstance(case.labels[0], float) or case.labels is KINDS["mixed types"].labels:
        with pytest.raises(ValueError, match=r"continuous|several types"):
            model.fit(X, case.held(case.g))
        return
    model = pickle.loads(pickle.dumps(model.fit(X, case.held(case.g))))
    assert case.by_index(model.classes_, model.class_count_) == Counter(case.g)
    assert case.indices(model.predict(X)) == case.g
    assert [case.indices(kept) for kept in model.predict_labels(X)] == [[i] for i in case.g]
    assert model.score(X, case.asked(case.g)) == 1
    assert set_report(case.asked(case.g), model.predict_set(X), model.classes_).coverage == 1


def check_network(case, model):
    assert sorted(case.indices(model.states["g"])) == case.seen
    for i, label in zip(case.seen, case.scalars(case.seen), strict=True):
        sides = Counter(side for j, side in zip(case.g, case.coin, strict=True) if j == i)
        found = model.query("coin", {"g": label}).inner.lower
        close(found, [sides[side] / (sides.total() + 1) for side in (0, 1)])


@entry
def network(case):
    model = CredalNetwork([("g", "coin")]).fit(frame_of(g=case.held(case.g), coin=case.coin))
    check_network(case, pickle.loads(pickle.dumps(model)))


def rng_for(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def paired(names, rng):
    """Each container takes part, either to hold the rows or to ask."""
    ring = rng.permutation(names).tolist()
    return zip(ring[::2], [*ring[1::2], ring[0]], strict=False)


def run(check, name, pairs, rng):
    holders = containers(name)
    for number, (held, asked) in enumerate(pairs, rng.integers(2)):
        try:
            check(Case(KINDS[name], holders[held], holders[asked], number % 2, rng))
        except Exception as error:
            error.add_note(f"held by {held}, asked by {asked}, missing values: {number % 2}")
            raise


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("check", ENTRIES)
def test_labels_are_counted_as_a_counter_counts_them(check, name):
    rng = rng_for(check.__name__, name)
    run(check, name, paired(list(containers(name)), rng), rng)


@pytest.mark.parametrize("name", KINDS)
def test_partitions_are_counted_as_a_counter_counts_them(name):
    """Two partitions, each in a container of its own, whatever the frame's metadata say."""
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    from idmfast import distributed

    def check(case):
        parts = [
            frame_of(x=hold(case.x[rows]), g=hold(case.g[rows]), coin=case.coin[rows])
            for hold, rows in ((case.held, slice(9)), (case.asked, slice(9, None)))
        ]
        frame = dd.from_map(lambda i: parts[i], [0, 1], meta=parts[0][:0], enforce_metadata=False)
        model = distributed.count(frame, "x", by="g")
        assert case.cells(model.groups, model.categories, model.counts) == case.pairs
        check_network(case, distributed.fit(CredalNetwork([("g", "coin")]), frame))
        classifier = NaiveCredalClassifier(categorical_features="all")
        check_features(case, distributed.fit(classifier, frame[["x", "coin"]], "coin"))

    rng = rng_for(name)
    of_pandas = [
        x
        for x, hold in containers(name).items()
        if isinstance(hold([KINDS[name].labels[0]]), pd.Series)
    ]
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        run(check, name, paired(of_pandas, rng), rng)

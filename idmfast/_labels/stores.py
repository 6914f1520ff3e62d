"""Lists of times and of tuples, held without a Python object for each."""

import datetime
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.result_frames import timestamp
from idmfast._base.types import Label, Positions

if TYPE_CHECKING:
    from idmfast._labels.index import Labels


@dataclass(frozen=True, eq=False)
class Times:
    """Instants or durations, in microseconds unless they need nanoseconds."""

    array: NDArray[Any]  # in UTC, if there is a zone
    zone: datetime.tzinfo | None = None
    are_dates: bool = False

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, position: int) -> Label:
        return self.take(np.array([position])).tolist()[0]

    @property
    def tick(self) -> int:
        """In nanoseconds."""
        return 1 if np.datetime_data(self.array.dtype)[0] == "ns" else 1000

    def shares_clock(self, other: "Times") -> bool:
        return self.array.dtype == other.array.dtype and (self.zone is None) == (other.zone is None)

    def take(self, positions: Positions) -> "Times":
        return replace(self, array=self.array[positions])

    def tolist(self) -> list[Label]:
        """Python's own values, except where those cannot hold one."""
        coarse = self.array.astype("M8[D]" if self.are_dates else f"{self.array.dtype.kind}8[us]")
        labels = coarse.tolist()
        for i in np.flatnonzero(coarse != self.array):
            labels[i] = self.array[i]
        if self.zone is None:
            return [self.array[i] if type(x) is int else x for i, x in enumerate(labels)]
        return [
            x.replace(tzinfo=datetime.UTC).astimezone(self.zone)
            if isinstance(x, datetime.datetime) and 1 < x.year < 9999
            else timestamp(self.array[i], self.zone)
            for i, x in enumerate(labels)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """As the list that it stands for, unless only pandas could hold that."""
        if self.zone is not None and self.tick == 1:
            return Times, (self.array, self.zone)
        if self.zone is None and self.tick > 1 and _fit_python(self.array):
            return np.ndarray.tolist, (
                self.array.astype("M8[D]") if self.are_dates else self.array,
            )
        return list, (self.tolist(),)


def _fit_python(times: NDArray[Any]) -> bool:
    return int not in (type(times.min().item()), type(times.max().item()))


def typed_times(times: NDArray[Any]) -> Times | None:
    """None if neither unit holds them all. There is no NaT among them."""
    kind, unit = times.dtype.kind, np.datetime_data(times.dtype)[0]
    if kind == "M" or unit not in ("Y", "M", "generic"):
        for exact in ("us", "ns"):
            array = times.astype(f"{kind}8[{exact}]")
            if np.array_equal(array.astype(times.dtype), times):
                return Times(array)
    return None


@dataclass(frozen=True, eq=False)
class Tuples:
    """Tuple i has the label ``levels[j][codes[i, j]]`` in place j."""

    levels: tuple["Labels", ...]
    codes: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, position: int) -> Label:
        return tuple(x[code] for x, code in zip(self.levels, self.codes[position], strict=True))

    def take(self, positions: Positions) -> "Tuples":
        return Tuples(self.levels, self.codes.take(positions, axis=0))

    def tolist(self) -> list[Label]:
        places = zip(self.levels, self.codes.T, strict=True)
        return list(zip(*(x.as_array()[codes].tolist() for x, codes in places), strict=True))

    def rows(self, targets: list[Positions] | None = None) -> NDArray[np.void]:
        """The codes of each tuple as one key, after moving those of each level to its targets."""
        codes = self.codes if targets is None else np.stack(self._moved(targets), axis=1)
        return np.ascontiguousarray(codes, np.int64).view(f"V{8 * len(self.levels)}")[:, 0]

    def followed_by(self, other: "Tuples") -> "Tuples | None":
        """None if their lengths differ."""
        if len(self.levels) != len(other.levels):
            return None
        pairs = zip(self.levels, other.levels, strict=True)
        levels = tuple(x.followed_by(x.lacking(y)) for x, y in pairs)
        moved = other._moved([x.positions_of(y) for x, y in zip(levels, other.levels, strict=True)])
        return Tuples(levels, np.concatenate([self.codes, np.stack(moved, axis=1)]))

    def sorting(self) -> Positions:
        return np.lexsort(self._moved([np.argsort(x.sorting()) for x in self.levels])[::-1])

    def _moved(self, targets: list[Positions]) -> list[Positions]:
        return [moved[codes] for moved, codes in zip(targets, self.codes.T, strict=True)]

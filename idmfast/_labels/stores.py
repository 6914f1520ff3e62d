"""Lists of times and of tuples, held without a Python object for each."""

import datetime
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Label, Positions
from idmfast._labels.fine_times import fine_time, packed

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

    def are(self, array: NDArray[Any], zone: datetime.tzinfo | None) -> bool:
        """Whether they are these, in order."""
        other = Times(array) if array.dtype == self.array.dtype else typed_times(array)
        if other is None or not self.shares_clock(replace(other, zone=zone)):
            return False
        return np.array_equal(self.array.view(np.int64), other.array.view(np.int64))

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
            else fine_time(self.array[i], self.zone)
            for i, x in enumerate(labels)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """As the list that it stands for, or as one entry of `packed` for them all."""
        if self.zone is not None and self.tick == 1:
            return list, ([{"utc": self.array, "zone": self.zone}],)
        array = self.array.astype("M8[D]") if self.are_dates else self.array
        if self.zone is None and int not in (type(array.min().item()), type(array.max().item())):
            return np.ndarray.tolist, (array,)
        return list, (packed(self.tolist()),)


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

    def fits(self, other: "Tuples") -> bool:
        return len(self.levels) == len(other.levels)

    def rows(self, levels: tuple["Labels", ...]) -> NDArray[np.void]:
        """The codes of each tuple among these levels, as one key."""
        return self._over(levels).view(f"V{8 * len(levels)}")[:, 0]

    def followed_by(self, other: "Tuples") -> "Tuples":
        pairs = zip(self.levels, other.levels, strict=True)
        levels = tuple(x.followed_by(x.lacking(y)) for x, y in pairs)
        return Tuples(levels, np.concatenate([self.codes, other._over(levels)]))

    def sorting(self) -> Positions:
        return np.lexsort(self._over(tuple(x.sorted() for x in self.levels)).T[::-1])

    def _over(self, levels: tuple["Labels", ...]) -> NDArray[np.int64]:
        places = zip(levels, self.levels, self.codes.T, strict=True)
        return np.stack([new.positions_of(old)[codes] for new, old, codes in places], axis=1)

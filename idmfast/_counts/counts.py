"""A table of counts with its labels: what the IDM and the Dirichlet have in common."""

import math
from typing import Any, NamedTuple

import numpy as np

from idmfast._base.errors import position_of, value_error
from idmfast._base.shapes import common_shape, groups_repr
from idmfast._base.types import Numbers, Positions, Shape
from idmfast._base.validation import COUNT, checked_array, show
from idmfast._counts.storage import (
    DenseTable,
    Repeated,
    SparseTable,
    Table,
    check_dense_size,
    placed_table,
    restored_table,
)
from idmfast._kernels.counts import counting
from idmfast._labels.axes import LastAxes, filled_axes, restored_axes, stored_axes, unless_numbered
from idmfast._labels.events import Event, read_event
from idmfast._labels.index import ABSENT, NO_LABELS, Labels
from idmfast._labels.matching import Axes, known_positions


class Counts(NamedTuple):
    table: Table
    categories: Labels
    groups: Labels | None  # of the first batch axis; None if its rows are only numbered
    closed: bool
    pooled: Labels = NO_LABELS  # of an open list: no longer categories, yet not unseen
    further: LastAxes = ()  # of the batch axes after the first, if they all have labels

    @property
    def batch(self) -> Shape:
        return self.table.shape[:-1]

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.table, SparseTable)

    @property
    def group_labels(self) -> Labels | None:
        if self.groups is None and self.batch:
            return Labels.numbering(self.batch[0])
        return self.groups

    @property
    def last_batch_axis(self) -> Labels | None:
        return self.group_labels if len(self.batch) == 1 else None

    @property
    def batch_axes(self) -> Axes:
        if self.further and tuple(map(len, self.further)) == self.batch[1:]:
            return self.group_labels, *self.further
        return (self.group_labels, *[None] * (len(self.batch) - 1)) if self.batch else ()

    @property
    def axes(self) -> Axes:
        return (*self.batch_axes, self.categories)

    def as_inferred(self) -> "Counts":
        """For a list that came from the data, in which a lone category is only the one seen."""
        return self._replace(closed=False) if len(self.categories) == 1 else self

    def refuse_lone_category(self) -> None:
        """For a list that came from the data, and that a model is about to close."""
        if len(self.categories) == 1:
            raise ValueError(
                f"counts shows only the category {self.categories}, which would pass for "
                "certain; list all that can occur in categories="
            )

    def as_alpha(self, name: str) -> "Counts":
        """As the strengths of a Dirichlet."""
        total = np.asarray(self.table.total)
        if not total.all() or not len(self.categories):
            where = position_of(np.argmin(total), total.shape) if total.size else None
            raise value_error(f"{name} needs a positive entry in each row, got none", where)
        return self if self.closed else self._replace(closed=True)

    def event(self, event: Any, name: str = "event") -> Event:
        chosen = read_event(event, self.categories, self.closed, name)
        self.refuse_pooled(chosen.unseen, name)
        return chosen

    def of_label(self, event: Any) -> float | None:
        """The count, for a single model and a label that is one of several categories."""
        if len(self.table.shape) == 1 and event is not None:
            rows: Any = self.table.rows
            position = self.categories.position(event)
            if position != ABSENT and len(rows) > 1:
                return abs(rows.item(position))  # not -0.0
        return None

    def refuse_pooled(self, labels: Labels, name: str) -> None:
        if len(self.pooled) and len(labels):
            found = self.pooled.positions_of(labels).max()
            if found != ABSENT:
                raise ValueError(
                    f"{name} has the label {show(self.pooled[found])}, which was pooled into "
                    "another category; use that one, or the model from before pooling"
                )

    def inside(self, event: Event, most: Numbers = None) -> Numbers:
        """The event's count, which rounding may not lift above `most`, by default the total."""
        if most is None and isinstance(table := self.table, Repeated):
            return self._replace(table=table.source).inside(event).take(table.picks)
        most = self.table.total if most is None else most
        return counting.count_inside(self.table.rows, most, event.columns)

    def outside(self, event: Event, inside: Numbers) -> Numbers:
        if isinstance(table := self.table, Repeated):
            source = self._replace(table=table.source)
            return source.outside(event, source.inside(event)).take(table.picks)
        return counting.count_outside(self.table.rows, self.table.total, inside, event.columns)

    def is_whole(self, event: Event) -> bool:
        return self.closed and event.size == len(self.categories)

    def selected(self, positions: Positions, labels: LastAxes = ()) -> "Counts":
        """The rows at these flat positions, in their shape."""
        axes, table = labels if len(labels) == positions.ndim else (), self.table.select(positions)
        return self._replace(table=table, groups=axes[0] if axes else None, further=axes[1:])

    def placed(self, targets: Positions, axes: LastAxes) -> "Counts":
        """At these flat positions of a larger batch, whose other rows are empty."""
        table, labels = (
            placed_table(self.table, targets, tuple(map(len, axes))),
            unless_numbered(axes),
        )
        return self._replace(table=table, groups=labels[0] if labels else None, further=labels[1:])

    def without_data(self) -> "Counts":
        """For a group that was not seen."""
        return self._replace(
            table=DenseTable(np.zeros(self.table.shape[1:])), groups=None, further=()
        )

    def broadcast(self, batch: Shape) -> "Counts":
        if batch == self.batch:
            return self
        positions = np.arange(math.prod(self.batch)).reshape(self.batch)
        table = self.table
        if self.is_sparse and len(batch) > 1:  # which a sparse table cannot hold
            check_dense_size((*batch, len(self.categories)))
            table = DenseTable(table.dense())
        table = table.select(np.broadcast_to(positions, batch))
        return self._replace(table=table, groups=None, further=())

    def spread(self, batch: Shape, labels: LastAxes) -> "Counts":
        """Broadcast, to a batch whose last axes have these labels."""
        if not labels:
            return self.broadcast(batch)
        groups, *further = filled_axes(batch, labels)
        return self.broadcast(batch)._replace(groups=groups, further=tuple(further))

    def over(self, categories: Labels, name: str) -> "Counts":
        """The same counts over a list that holds all of their categories."""
        if categories is self.categories:
            return self
        return self._moved(known_positions(self.categories, categories, name), categories)

    def _moved(self, targets: Positions, categories: Labels) -> "Counts":
        if len(targets) == len(categories) and np.array_equal(targets, np.arange(len(targets))):
            return self._replace(categories=categories)
        table = self.table.regroup(targets, len(categories))
        return self._replace(table=table, categories=categories)

    def restrict(self, event: Event) -> "Counts":
        if not event.size:
            raise ValueError("event is empty, so nothing can be said given it")
        categories = self.categories.take(
            event.columns, self.categories.given_order and event.in_order
        )
        if len(event.unseen):
            categories = categories.followed_by(event.unseen.sorted())
        if isinstance(self.table, DenseTable) and not len(event.unseen):
            table: Table = DenseTable(self.table.rows.take(event.columns, axis=-1))
        else:
            targets = np.full(len(self.categories), ABSENT)
            targets[event.columns] = np.arange(len(event.columns))
            table = self.table.regroup(targets, event.size)
        return Counts(table, categories, self.groups, closed=True, further=self.further)

    def on_common_categories(self, other: "Counts", name: str) -> tuple["Counts", "Counts"]:
        """Both over one list, which grows if it is open."""
        self.refuse_pooled(other.categories, name)
        if self.closed or other.categories is self.categories:
            return self, other.over(self.categories, name)
        union, mine, theirs = self.categories.joined(other.categories, name)
        grown = self if union is self.categories else self._moved(mine, union)
        return grown, other._moved(theirs, union)

    def plus(self, other: "Counts", name: str) -> "Counts":
        """Add by label. New groups join, and so do new categories if the list is open."""
        mine, theirs = self.on_common_categories(other, name)
        if self.groups is not None and not other.batch:
            raise ValueError(f"{name} must say which group each count belongs to")
        if other.groups is not None and self.batch:
            return mine._plus_groups(theirs, name)
        batch = common_shape(**{"the model's batch": self.batch, name: other.batch})
        if self.groups is not None and other.batch != self.batch:
            raise ValueError(f"{name} must have a row for each of the {len(self.groups)} groups")
        groups = self.groups if self.batch else other.groups
        if isinstance(mine.table, DenseTable) and isinstance(theirs.table, DenseTable):
            table: Table = DenseTable(mine.table.rows + theirs.table.rows)
        elif len(batch) > 1:
            raise ValueError(f"sparse counts have one batch axis, but {name} would give {batch}")
        else:
            table = _added([(part.broadcast(batch).table, None) for part in (mine, theirs)], batch)
        return mine._replace(table=table, groups=groups).within_limit()

    def _plus_groups(self, other: "Counts", name: str) -> "Counts":
        if self.last_batch_axis is None or other.groups is None:
            raise ValueError(f"{name} has groups, but the model's batch has shape {self.batch}")
        if self.last_batch_axis.equals(other.groups):
            table = self.plus(other._replace(groups=None), name).table
            return self._replace(table=table, groups=self.last_batch_axis)
        groups, mine, theirs = self.last_batch_axis.joined(other.groups, f"the index of {name}")
        parts = [(self.table, mine), (other.table, theirs)]
        return self._replace(table=_added(parts, (len(groups),)), groups=groups).within_limit()

    def scaled(self, factor: float) -> "Counts":
        if isinstance(self.table, DenseTable):
            return self._replace(table=DenseTable(self.table.rows * factor))
        rows, columns, values = self.table.cells()
        return self._replace(
            table=SparseTable.from_cells(rows, columns, values * factor, self.table.shape)
        )

    def within_limit(self) -> "Counts":
        rows = self.table.rows
        checked_array(rows if isinstance(rows, np.ndarray) else rows.values, "summed counts", COUNT)
        return self

    def stored(self) -> dict[str, Any]:
        return {
            "counts": self.table.stored(),
            "categories": self.categories.stored(),
            "given_order": self.categories.given_order,
            "groups": None if self.groups is None else self.groups.stored(),
            "exhaustive": self.closed,
            "pooled": self.pooled.stored(),
            "further": stored_axes(self.further),
            "category_column": self.categories.title,
            "fields": (self.categories.fields, None if self.groups is None else self.groups.fields),
        }

    @staticmethod
    def restored(state: dict[str, Any]) -> "Counts":
        category_fields, group_fields = state.get("fields", (None, None))
        counts = Counts(
            restored_table(state["counts"]),
            Labels.restored(state["categories"], state["given_order"], category_fields),
            None
            if state["groups"] is None
            else Labels.restored(state["groups"], False, group_fields),
            state["exhaustive"],
            Labels.restored(state["pooled"], given_order=False),
            restored_axes(state.get("further", [])),
        )
        counts.categories.column = state.get("category_column")
        if len(counts.pooled):
            counts.categories.kinds |= counts.pooled.kinds
        return counts

    def describe(self) -> str:
        """For the repr of a model."""
        if self.batch or len(self.categories) > 6:
            size = f"{len(self.categories):,} categories, total {np.sum(self.table.total):,.10g}"
            return f"<{groups_repr(self.batch)}{size}{', sparse' if self.is_sparse else ''}>"
        numbers = [f"{count:.10g}" for count in self.table.dense()]
        if isinstance(self.categories.values, range):
            return f"[{', '.join(numbers)}]"
        pairs = (f"{show(self.categories[k])}: {text}" for k, text in enumerate(numbers))
        return f"{{{', '.join(pairs)}}}"


def _added(parts: list[Any], batch: Shape) -> Table:
    """The sum of two (table, where its rows go) pairs over the same categories."""
    shape = (*batch, parts[0][0].shape[-1])
    if all(isinstance(table, DenseTable) for table, _ in parts):
        total = np.zeros(shape)
        for table, targets in parts:
            total[targets] += table.rows
        return DenseTable(total)
    placed = []
    for table, targets in parts:
        if isinstance(table, DenseTable):
            table = SparseTable.from_cells(*table.cells(), table.shape)
        placed.append(table if targets is None else table.placed(targets, shape[0]))
    return SparseTable.plus(*placed)

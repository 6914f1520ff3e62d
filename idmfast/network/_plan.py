"""Plans the elimination for one query: which nodes matter, in what order, and where cells lie."""

import math
import random
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idmfast._base.types import Array, Label, Positions
from idmfast._kernels.network import bracket
from idmfast.idm import IDM
from idmfast.network._structure import Parents

# The most cells in all the potentials of one elimination. They take 56 bytes each.
MAX_CELLS = 2**24


class Plan(NamedTuple):
    steps: Positions  # the fields of the kernel's Step
    lower: Array
    width: Array
    indices: NDArray[np.int32]
    tops: NDArray[np.int32]  # the last state of each row


def relevant_graph(parents: Parents, target: Label, evidence: Mapping[Label, int]) -> Parents:
    """Ancestors of the target and the evidence, without the edges out of observed nodes.

    A part that this cuts off from the target scales both terms of the ratio alike, so it goes too.
    """
    graph: Parents = {}
    pending = [target, *evidence]
    neighbours: dict[Label, list[Label]] = {node: [] for node in parents}
    while pending:
        node = pending.pop()
        if node not in graph:
            graph[node] = tuple(x for x in parents[node] if x not in evidence)
            pending += graph[node]
            for parent in graph[node]:
                neighbours[parent].append(node)
                neighbours[node].append(parent)
    connected, pending = set(), [target]
    while pending:
        node = pending.pop()
        if node not in connected:
            connected.add(node)
            pending += neighbours[node]
    return {node: graph[node] for node in parents if node in connected}


def greedy_order(
    graph: Parents, target: Label, sizes: Mapping[Label, int], jitter: random.Random | None
) -> tuple[int, list[Label]]:
    """Children first, each time the node that leaves the least. Also the total size."""
    waiting = dict.fromkeys(graph, 0)
    for own in graph.values():
        for parent in own:
            waiting[parent] += 1
    ready = [node for node, count in waiting.items() if not count]
    scope, size, total, order = {target}, sizes[target], 0, []

    def size_after(node: Label) -> int:
        grown = size * math.prod(sizes[x] for x in graph[node] if x not in scope)
        return grown // sizes[node] if node in scope else grown

    def cost(node: Label) -> float:
        return math.log(size_after(node)) + (2 * jitter.random() if jitter else 0)

    while ready:
        free = (x for x in reversed(ready) if size_after(x) <= size)
        node = next(free, None)
        if node is None:
            node = min(ready, key=cost)
        size = size_after(node)
        total += size
        scope = (scope | set(graph[node])) - {node}
        order.append(node)
        ready.remove(node)
        for parent in graph[node]:
            waiting[parent] -= 1
            if not waiting[parent]:
                ready.append(parent)
    return total, order


def plan(
    parents: Parents, tables: Mapping[Label, IDM], target: Label, evidence: Mapping[Label, int]
) -> Plan:
    graph = relevant_graph(parents, target, evidence)
    sizes = {node: tables[node].counts.shape[-1] for node in graph}
    cells, order = greedy_order(graph, target, sizes, None)
    jitter = random.Random(0)
    for _ in range(min(cells // (20 * len(graph)), 30, 20_000 // len(graph))):  # as far as it pays
        cells, order = min(
            (cells, order), greedy_order(graph, target, sizes, jitter), key=lambda x: x[0]
        )
    if cells > MAX_CELLS:
        raise ValueError(
            f"this elimination needs about 1e{math.log10(cells):.0f} cells, past the memory "
            f"limit of {MAX_CELLS:,}; the network is too densely connected around it"
        )

    indices = np.zeros((2, cells + sizes[target]), np.int32)
    strides, source, start, rows, entries = {target: 1}, 0, sizes[target], 0, 0
    steps, lowers, widths = [], [], []
    for node in order:
        lower, width = _rows(
            tables[node], [evidence.get(x, slice(None)) for x in parents[node]], evidence.get(node)
        )
        row_strides = _strides(graph[node][::-1], sizes)
        scope = [x for x in {**strides, **row_strides} if x != node]
        stop = start + math.prod(sizes[x] for x in scope)
        axes = [(sizes[x], strides.get(x, 0), row_strides.get(x, 0)) for x in scope]
        bracket.index_cells(np.array(axes, np.intp).reshape(-1, 3), *indices[:, start:stop])
        steps.append(
            (source, start, stop, lower.shape[1], strides.get(node, 0), rows, len(width), entries)
        )
        lowers.append(lower.ravel())
        widths.append(width)
        strides, source, start = _strides(scope, sizes), start, stop
        rows, entries = rows + len(width), entries + lower.size
    table = np.array(steps, np.intp)
    tops = np.repeat(table[:, 3] - 1, table[:, 6]).astype(np.int32)
    return Plan(table, np.concatenate(lowers), np.concatenate(widths), indices, tops)


def _strides(
    nodes: list[Label] | tuple[Label, ...], sizes: Mapping[Label, int]
) -> dict[Label, int]:
    """The first node varies fastest."""
    strides, stride = {}, 1
    for node in nodes:
        strides[node], stride = stride, stride * sizes[node]
    return strides


def _rows(table: IDM, index: list[int | slice], observed: int | None) -> tuple[Array, Array]:
    """Lower probabilities and their width, in the rows that agree with the evidence."""
    counts = table.counts[tuple(index)].reshape(-1, table.counts.shape[-1])
    strength = counts.sum(-1, keepdims=True) + table.s
    if observed is not None:
        counts = np.column_stack([counts[:, observed], np.zeros(len(counts))])
        if table.counts.shape[-1] == 1:
            return np.tile([1.0, 0], (len(counts), 1)), np.zeros(len(counts))
    return counts / strength, table.s / strength[:, 0]

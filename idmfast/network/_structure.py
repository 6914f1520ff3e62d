"""Reads graphs, and the states and data of their nodes."""

import graphlib
from collections.abc import Iterable, Mapping, Set
from typing import Any, NoReturn

import numpy as np

from idmfast._base import frames
from idmfast._base.errors import value_error
from idmfast._base.types import Label, Positions
from idmfast._base.validation import show
from idmfast._labels.columns import coded_sequence, read_label, read_labels
from idmfast._labels.index import Labels

Parents = dict[Label, tuple[Label, ...]]


def read_structure(structure: Any) -> tuple[Parents, dict[Label, Any]]:
    """The parents of each node, and the states that the source declares."""
    nodes: Iterable[Any] = ()
    states = {}
    if hasattr(structure, "arcs"):  # pyAgrum
        variables = {i: structure.variable(i) for i in sorted(structure.nodes())}
        nodes = states = {variable.name(): variable.labels() for variable in variables.values()}
        edges = [(variables[i].name(), variables[j].name()) for i, j in sorted(structure.arcs())]
    elif hasattr(structure, "is_directed"):  # networkx, and pgmpy, whose models extend it
        if not structure.is_directed():
            raise ValueError("structure must be a directed graph")
        nodes, edges = structure.nodes, list(structure.edges())
        for table in getattr(structure, "cpds", ()):
            states[table.variable] = table.state_names[table.variable]
    elif isinstance(structure, str | Mapping) or frames.is_frame(structure) or structure is None:
        raise TypeError(f"structure must be a list of edges or a graph, got {show(structure)}")
    else:
        edges = list(structure)
    parents: dict[Label, list[Label]] = {read_label(node, "node"): [] for node in nodes}
    for i, edge in enumerate(edges):
        if isinstance(edge, str | Set | Mapping) or not np.iterable(edge) or len(edge) != 2:
            raise value_error(f"an edge is (parent, child), got {show(edge)}", i)
        parent, child = (read_label(node, "node") for node in edge)
        parents.setdefault(parent, [])
        parents.setdefault(child, []).append(parent)
    return checked_graph({node: list(dict.fromkeys(x)) for node, x in parents.items()}), states


def checked_graph(parents: Mapping[Any, Any]) -> Parents:
    if not parents:
        raise ValueError("a network needs at least one node")
    for node, own in parents.items():
        if isinstance(own, Set) or own is None:
            raise TypeError(f"the parents of {show(node)} must be a list, in the order of its axes")
    graph = {
        read_label(node, "node"): read_labels(
            x if isinstance(x, str) else list(x), f"the parents of {show(node)}"
        ).as_tuple
        for node, x in parents.items()
    }
    for node, own in graph.items():
        for parent in own:
            if parent not in graph:
                raise ValueError(f"{show(node)} has the unknown parent {show(parent)}")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        raise ValueError(
            f"the network has a cycle: {' -> '.join(map(show, error.args[1]))}"
        ) from None
    return graph


def read_states(states: Mapping[Any, Any], nodes: Iterable[Label]) -> dict[Label, Labels]:
    if not isinstance(states, Mapping):
        raise TypeError(f"states must map nodes to lists of states, got {show(states)}")
    if unknown := states.keys() - nodes:
        raise ValueError(f"states has the unknown node {show(unknown.pop())}")
    return {node: read_labels(x, f"the states of {show(node)}") for node, x in states.items()}


def refuse_lone_state(states: Labels, name: str) -> NoReturn:
    raise ValueError(
        f"{name} shows only the states {states}, which would pass for certain; "
        "list all that it can have in states="
    )


def read_column(frame: Any, node: Label, states: Labels | None) -> tuple[Positions, Labels]:
    """Each row's state, and the states: those given, else declared by the column, else seen."""
    name = f"column {show(node)}"
    if node not in (frame if isinstance(frame, Mapping) else frames.names_of(frame)):
        raise ValueError(f"the data have no {name}")
    column = coded_sequence(frame[node], name)
    column = column.over(column.declared if states is None else states, name)
    if (first := column.first_missing()) is not None:
        raise value_error(f"{name} has a missing value", first, "; drop or fill it")
    if states is None and len(column.labels) < 2:
        refuse_lone_state(column.labels, name)
    return column.positions(), column.labels

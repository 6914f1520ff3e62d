"""Errors about one entry of an argument. They are plain ValueError and TypeError.

Each carries its `position` as an attribute, beside the `problem` and the `advice` that its message
has before and after it. A caller whose rows are not the user's can then leave the position out.
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np

from idmfast._base.types import Shape

# An index, or a phrase such as "for 'red'". None is for an argument without axes.
Position: TypeAlias = int | np.integer[Any] | tuple[int, ...] | str | None
Error = TypeVar("Error", bound=Exception)


def position_of(flat: int | np.integer[Any], shape: Shape) -> Position:
    index = tuple(int(i) for i in np.unravel_index(flat, shape))
    return index[0] if len(index) == 1 else index or None


def value_error(problem: str, position: Position, advice: str = "") -> ValueError:
    return _worded(ValueError(), problem, position, advice)


def type_error(problem: str, position: Position, advice: str = "") -> TypeError:
    return _worded(TypeError(), problem, position, advice)


def add_advice(error: Exception, advice: str) -> None:
    known = vars(error)
    problem, position = known.get("problem", str(error)), known.get("position")
    _worded(error, problem, position, known.get("advice", "") + advice)


def move_position(error: Exception, rows: Any) -> None:
    """For an index into some of the rows, given where each stands in the whole, or else None."""
    known = vars(error)
    if rows is None and isinstance(known.get("position"), int | np.integer | tuple):
        _worded(error, known["problem"], None, known["advice"])
    elif isinstance(known.get("position"), int | np.integer):
        _worded(error, known["problem"], rows[known["position"]], known["advice"])


def _worded(error: Error, problem: str, position: Position, advice: str) -> Error:
    if position is None:
        place = ""
    elif isinstance(position, str):
        place = f" {position}"
    else:
        place = f" at position {position}"
    error.args = (problem + place + advice,)
    vars(error).update(problem=problem, position=position, advice=advice)
    return error

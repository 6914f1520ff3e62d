"""Refuses quantities that arrive as text, which as categories would have lost their order.

Only the shape of the text is judged. No value is read from it, since that would take a guess at
its conventions.
"""

import enum
import re
from typing import NamedTuple, TypeAlias

import numpy as np

from idmfast._base.errors import value_error
from idmfast._base.types import Array, Label, Positions
from idmfast._base.validation import show
from idmfast._labels.coded import Coded
from idmfast._labels.index import Labels

# How many cells each label has.
Cells: TypeAlias = Array | Positions

# So few labels serve well as categories, whatever they spell.
FEW_LABELS = 10
# Among numbers, other labels are strays if they are this few, or have this share of the cells.
STRAY_LABELS, STRAY_SHARE = 3, 0.05
# How many labels stand for the text of a whole column.
SAMPLE_SIZE = 200

_WHOLE = re.compile(r"\s*[-+]?\d+(\.0*)?\s*")  # which may well be a code
_PLAIN = re.compile(r"\s*[-+]?(?=[.,]?\d)\d*([.,]\d*)?([eE][-+]?\d+)?\s*")
_UNITS = r"\s%$¢-¥₠-₿"  # with Unicode's two ranges of currencies
_DRESSED = re.compile(rf"[-+{_UNITS}]*(?=[.,]?\d)\d*([.,'\s]\d\d\d)*([.,]\d*)?[{_UNITS}]*")
_DIGITS, _LETTERS = re.compile(r"\d+"), re.compile(r"[^\W\d_]+")

_BUT_FOR_A_FEW = "is all numbers but for a few"
_ADVICE = (
    "; convert the column to numbers or times, drop it if it only identifies the rows, or name it "
    "in categorical_features if these are categories"
)


class Portion(enum.Enum):
    """How much of the training data some rows are, and so what can be told from them."""

    WHOLE = enum.auto()
    SO_FAR = enum.auto()  # in sorted data, a share of the cells says little
    BATCH = enum.auto()  # which may show each label once, though all recur in other batches
    PARTITION = enum.auto()  # nothing, since the whole is judged later


class Misread(NamedTuple):
    problem: str
    examples: Positions  # among the labels


def refuse_misread_column(column: Coded, name: str, portion: Portion) -> None:
    """Its labels are sorted, so that the verdict does not depend on the order of the rows."""
    if found := _misread(column.labels, column.frequencies()[1:], portion):
        positions = column.positions()
        row = int(np.isin(positions, found.examples).argmax())
        label = column.labels[positions[row]]
        raise value_error(f"{name} {found.problem}, such as {show(label)}", row, _ADVICE)


def refuse_misread_counts(labels: Labels, cells: Cells, name: str, portion: Portion) -> None:
    """The same, for rows that are only counted."""
    if found := _misread(labels, cells, portion):
        label = labels[int(found.examples[0])]
        raise value_error(f"{name} {found.problem}, such as {show(label)}", None, _ADVICE)


def _misread(labels: Labels, cells: Cells, portion: Portion) -> Misread | None:
    if portion is Portion.PARTITION:
        return None
    most_cells = STRAY_SHARE * cells.sum() if portion is Portion.WHOLE else 0
    found = _as_numbers(labels, cells, most_cells)
    if found or portion is Portion.BATCH or len(labels) <= FEW_LABELS:
        return found
    return _as_distinct_digits(labels, cells)


def _as_numbers(labels: Labels, cells: Cells, most_cells: float) -> Misread | None:
    """Numbers, however often they recur. One stray cell makes a reader of files keep text."""
    seen = np.flatnonzero(cells)
    dressed, strays, stray_cells, are_codes = [], [], 0, True
    for code in map(int, seen):
        text = _text(labels[code])
        if text.isdecimal() or _WHOLE.fullmatch(text):
            continue
        if _PLAIN.fullmatch(text):
            are_codes = False
        elif _DRESSED.fullmatch(text):
            dressed.append(code)
        else:
            strays.append(code)
            stray_cells += cells[code]
            if len(strays) > STRAY_LABELS and stray_cells > most_cells:
                return None
    if len(seen) - len(strays) > FEW_LABELS:
        if strays:
            return Misread(_BUT_FOR_A_FEW, np.array(strays))
        return Misread("holds numbers as text", seen) if dressed or not are_codes else None
    odd = dressed + strays
    if odd and len(seen) - len(odd) > 1 and cells[odd].sum() <= most_cells:
        return Misread(_BUT_FOR_A_FEW, np.array(odd))
    return None


def _as_distinct_digits(labels: Labels, cells: Cells) -> Misread | None:
    """Times, and numbers in any other dress. The commonest label may be a zero, or "unknown"."""
    seen = np.flatnonzero(cells)
    if len(seen) <= FEW_LABELS + (cells.sum() - cells.max(initial=0)) / 2:
        return None
    sample = seen[:: 1 + len(seen) // SAMPLE_SIZE]
    texts = [_text(labels[code]) for code in sample.tolist()]
    examples = sample[list(map(_is_mostly_digits, texts))]
    if 2 * len(examples) <= len(sample) or _are_padded_codes(texts):
        return None
    return Misread("holds text that is mostly digits and seldom repeats", examples)


def _is_mostly_digits(text: str) -> bool:
    """By characters, as "12 kg" is, or by words, as "September 5, 2024" is."""
    numbers, words = _DIGITS.findall(text), _LETTERS.findall(text)
    return len(numbers) > len(words) or sum(map(len, numbers)) >= max(sum(map(len, words)), 1)


def _are_padded_codes(texts: list[str]) -> bool:
    """As postcodes are. A quantity has no leading zero."""
    is_one_width = len(set(map(len, texts))) == 1
    return is_one_width and all(map(str.isdecimal, texts)) and min(texts).startswith("0")


def _text(label: Label) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)

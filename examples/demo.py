"""The bag of marbles, then a million next-word queries on Python's standard library."""

import re
import sysconfig
import time
from pathlib import Path

import numpy as np

from idmfast import IDM

QUERIES = 1_000_000


def marbles():
    drawn = ["blue", "green", "blue", "blue", "green", "red"]
    bag = IDM.from_observations(drawn)
    print(f"Six marbles came out of a bag: {', '.join(drawn)}.\n")
    print(f"{'next marble':<18}{'probability':<19}95% interval for its share of the bag")
    for colours in (["blue"], ["green"], ["red"], ["yellow"], ["red", "yellow"]):
        lower, upper = bag.probability(colours)
        low, high = bag.credible_interval(colours)
        print(f"{' or '.join(colours):<18}{lower:.3f} to {upper:.3f}     {low:.3f} to {high:.3f}")


def library_words():
    root = Path(sysconfig.get_path("stdlib"))
    skipped = {"site-packages", "dist-packages", "test"}
    folders = [path for path in root.iterdir() if path.is_dir() and path.name not in skipped]
    files = sorted([*root.glob("*.py"), *(p for folder in folders for p in folder.rglob("*.py"))])
    text = "\n".join(path.read_text("utf-8", "replace") for path in files)
    return np.array(re.findall(r"\b[A-Za-z_]\w*", text), dtype=object)


def timed(label, function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    print(f"{QUERIES:,} queries {label}: {seconds:.3f} s, {QUERIES / seconds / 1e6:.1f} million/s")
    return result


def next_words():
    words = library_words()
    model = IDM.from_observations(words[1:], by=words[:-1])
    print(f"\nWord pairs in the source of Python's standard library:\n{model}\n")

    print(f"{'after':<12}{'comes':<14}{'seen':>20}   probability")
    pairs = [
        ("raise", "ValueError"),
        ("import", "os"),
        ("def", "__init__"),
        ("spam", "eggs"),
        ("return", "zebra"),
        ("idmfast", "import"),
    ]
    for first, second in pairs:
        after = model.group(first)
        lower, upper = after.probability(second)
        seen = f"{lower * (after.total + after.s):,.0f} of {after.total:,.0f}"
        print(f"{first:<12}{second:<14}{seen:>20}   {lower:.5f} to {upper:.5f}")

    print()
    rng = np.random.default_rng(0)
    at = rng.integers(len(words) - 1, size=QUERIES)
    timed("by word (lookup)", model.lookup, words[at], words[at + 1])
    cells = model.counts.tocoo()
    at = rng.choice(cells.nnz, QUERIES, p=cells.data / cells.data.sum())
    timed("by position (take)", model.take, cells.row[at], cells.col[at])


if __name__ == "__main__":
    marbles()
    next_words()

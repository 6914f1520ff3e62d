"""Where does the next character come from? Unicode's general categories are a real hierarchy.

The counts are the characters of one module of Python's standard library.
"""

import argparse
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from idmfast import CategoryTree, TreeIDM


def path_of(character):
    category = unicodedata.category(character)
    return category[0], category, character


tree = CategoryTree.from_paths(path_of(chr(code)) for code in range(sys.maxunicode // 16))
text = Path(argparse.__file__).read_text("utf-8")[:2000]
model = TreeIDM(tree, Counter(map(path_of, text)))
print(f"{tree}, {len(text):,} characters seen\n")

NODES = {
    "a letter": ("L",),
    "  lower case": ("L", "Ll"),
    "    'e'": ("L", "Ll", "e"),
    "    'ß'": ("L", "Ll", "ß"),
    "a number": ("N",),
    "  a decimal digit": ("N", "Nd"),
    "a symbol": ("S",),
    "  a currency sign": ("S", "Sc"),
}
print(f"{'next character':<20}{'probability':<20}given its parent")
for name, node in NODES.items():
    lower, upper = model.probability(node)
    low, high = model.branch_probability(node)
    print(f"{name:<20}{lower:.4f} to {upper:.4f}    {low:.4f} to {high:.4f}")

_, letters = model.cut(("L",))
lower, upper = letters.to_idm().credible_interval(letters.tree.leaves_under(("L", "Lu")))
print(f"\nCapitals are {lower:.1%} to {upper:.1%} of the letters (95% credible interval).")

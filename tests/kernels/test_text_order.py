import itertools

import numpy as np
import pytest

from idmfast._kernels.labels.hashing import encode_strings, text_order

TEXTS = {
    "none": [],
    "numbered": [f"label {i}" for i in range(3000)],
    "shared stretches": [f"{i // 3}/{'path/' * 9}{i % 3}" for i in range(300)],
    "zeros and accents": [
        "".join(letters) for size in range(8) for letters in itertools.product("\0aé", repeat=size)
    ],
    "only zeros": ["\0" * size for size in range(100)],
    "a chain of prefixes": ["a" * size + "b" for size in range(1000)],
}


@pytest.mark.parametrize("texts", TEXTS.values(), ids=TEXTS)
def test_texts_sort_as_in_python(texts):
    shuffled = [texts[i] for i in np.random.default_rng(0).permutation(len(texts))]
    _, table = encode_strings(shuffled)
    assert [shuffled[i] for i in text_order(table)] == sorted(texts)

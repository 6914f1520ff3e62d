"""Random data that several test files share."""

import numpy as np
import pandas as pd


def mixed(rng, rows=300):
    """Features of four kinds, with gaps, and three classes."""
    y = rng.integers(0, 3, rows)
    frame = pd.DataFrame(
        {
            "text": np.array(list("abc"))[(y + (rng.random(rows) < 0.3)) % 3],
            "flag": (y == 1) ^ (rng.random(rows) < 0.2),
            "few": y + rng.integers(0, 3, rows),
            "many": np.round(8 * (y + rng.normal(size=rows))) / 8,
        }
    )
    return frame.astype(object).mask(rng.random(frame.shape) < 0.05, None), y

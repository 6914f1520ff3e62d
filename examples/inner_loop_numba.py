"""A Numba function that asks idmfast in its own loop: when is a coin surely biased?"""

import numba
import numpy as np

from idmfast import capi


@numba.njit
def first_conviction(tosses):
    heads = 0
    for seen, toss in enumerate(tosses, 1):
        heads += toss
        if capi.beta_sf_bounds(heads, seen - heads, 2, 0.5)[0] > 0.999:
            return seen
    return -1


print(
    "Sure of the bias after",
    first_conviction(np.random.default_rng(0).random(5000) < 0.6),
    "tosses.",
)

"""Censored lifetimes, vague answers, and a stream of clicks counted in memory and with Dask."""

import dask.dataframe as dd
import numpy as np
import pandas as pd

from idmfast import CoarseIDM, ImpreciseSurvival, Tally, distributed

rng = np.random.default_rng(0)

lifetimes = rng.exponential(10, 40)
pumps = ImpreciseSurvival(np.minimum(lifetimes, 12), lifetimes < 12)
print("A pump lasts 5 years with probability {:.2f} to {:.2f}.".format(*pumps.survival(5)))

answers = ["left"] * 41 + ["right"] * 37 + [{"left", "centre"}] * 12 + [None] * 8
poll = CoarseIDM(answers, categories=["left", "centre", "right"])
print("The left gets {:.0%} to {:.0%} of the vote.".format(*poll.probability("left")))

clicks = pd.DataFrame({"page": rng.zipf(2, 100_000), "next": rng.zipf(2, 100_000)})
tally = Tally()
for start in range(0, len(clicks), 1000):
    batch = clicks[start : start + 1000]
    tally.add(batch["next"], by=batch["page"])
counted = distributed.count(dd.from_pandas(clicks, npartitions=8), "next", by="page")
for name, model in (("tally", tally), ("Dask", counted)):
    print(
        "Page 9 leads to page 1 with probability {:.3f} to {:.3f} ({}).".format(
            *model.lookup(9, 1), name
        )
    )

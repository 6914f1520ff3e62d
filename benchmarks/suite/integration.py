import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from idmfast import Tally

from .workload import _Workload


class TallyAdd(_Workload):
    beside = "a Counter of pairs"
    targets = {"1,000,000 integer pairs": 5}
    params = list(targets)

    def setup(self, case):
        self.groups, self.labels = np.random.default_rng(0).zipf(1.3, (2, 1_000_000)) % 50_000
        self.lists = self.groups.tolist(), self.labels.tolist()

    def run(self):
        Tally().add(self.labels, by=self.groups)

    def peer(self):
        return Counter(zip(*self.lists, strict=True))


class NumbaCalls(_Workload):
    """1,000,000 queries in a compiled loop. A row has four counts."""

    beside = "the formula inline"
    targets = {"event_bounds": 0.8, "expectation_bounds": 0.8, "expectation_bounds, integers": 0.8}
    params = list(targets)

    def setup(self, case):
        import numba

        from idmfast import capi

        @numba.njit(error_model="numpy")
        def events(counts, _):
            total = 0.0
            for i in range(len(counts)):
                lower, upper = capi.event_bounds(counts[i, 0], counts[i, 0] + counts[i, 1], 2.0)
                total += upper - lower
            return total

        @numba.njit(error_model="numpy")
        def events_inline(counts, _):
            total = 0.0
            for i in range(len(counts)):
                strength = counts[i, 0] + counts[i, 1] + 2.0
                total += (counts[i, 0] + 2.0) / strength - counts[i, 0] / strength
            return total

        @numba.njit(error_model="numpy")
        def expectations(counts, values):
            total = 0.0
            for i in range(len(counts)):
                lower, upper = capi.expectation_bounds(counts[i], values, 2.0)
                total += upper - lower
            return total

        @numba.njit(error_model="numpy")
        def expectations_inline(counts, values):
            total = 0.0
            for i in range(len(counts)):
                strength, weighted, least, greatest = 2.0, 0.0, values[0], values[0]
                for k in range(len(values)):
                    strength += counts[i, k]
                    weighted += counts[i, k] * values[k]
                    least, greatest = min(least, values[k]), max(greatest, values[k])
                total += (weighted + 2 * greatest) / strength - (weighted + 2 * least) / strength
            return total

        counts = np.random.default_rng(0).poisson(10, (1_000_000, 4))
        arguments = counts if "integers" in case else counts.astype(float), np.arange(4.0)
        loops = (events, events_inline) if "event" in case else (expectations, expectations_inline)
        self.run, self.peer = (partial(loop, *arguments) for loop in loops)
        self.run(), self.peer()


class DaskMemory:
    """The peak memory of a worker that counts Parquet files of a million rows each."""

    params = (10, 100)
    param_names = ("million rows",)
    timeout = 900

    def track_peak_megabytes(self, millions):
        import dask.dataframe as dd
        from distributed import Client, LocalCluster

        from idmfast import distributed

        def peak():
            import resource

            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

        rng = np.random.default_rng(0)
        options = {
            "n_workers": 2,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with (
            tempfile.TemporaryDirectory() as folder,
            LocalCluster(**options) as cluster,
            Client(cluster) as client,
        ):
            for i in range(millions):
                rows = pd.DataFrame(rng.integers(0, 100, (1_000_000, 2)), columns=["x", "by"])
                rows.to_parquet(Path(folder, f"{i}.parquet"))
            model = distributed.count(dd.read_parquet(folder), "x", by="by")
            assert model.total.sum() == millions * 1e6
            return max(client.run(peak).values())

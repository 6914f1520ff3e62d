import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from idmfast import Tally, event_bounds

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


class NumbaEvents(_Workload):
    """Cython calls the same C function."""

    beside = "calls from Python"
    targets = {"1,000,000 queries": 50}
    params = list(targets)
    peer_share = 0.01

    def setup(self, case):
        import numba

        from idmfast import capi

        @numba.njit
        def total_width(counts):
            total = 0.0
            for count in counts:
                lower, upper = capi.event_bounds(count, count + 3, 2.0)
                total += upper - lower
            return total

        self.counts, self.total_width = np.arange(1e6), total_width
        self.run()

    def run(self):
        return self.total_width(self.counts)

    def peer(self):
        return [event_bounds(count, count + 3, 2.0) for count in self.counts[:10_000].tolist()]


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

import functools
import logging
import warnings

import numpy as np

from idmfast.network import CredalNetwork

from .workload import _Workload


@functools.cache
def learned(name):
    """A network that pgmpy ships, 2,000 rows from it, and the credal network learned from them."""
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.utils import get_example_model

        logging.disable(logging.WARNING)
        source = get_example_model(name)
        data = source.simulate(2000, seed=0, show_progress=False)
    return source, data, CredalNetwork(source).fit(data)


def queries(data, count, observations=3):
    """Random targets, with evidence from random rows."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        target, *seen = rng.choice(sorted(data.columns), observations + 1, replace=False).tolist()
        yield target, data.iloc[rng.integers(len(data))][seen].to_dict()


class NetworkQuery(_Workload):
    """`compare.py` takes the median, over the queries, of each one's ratio."""

    beside = "pgmpy's precise elimination"
    targets = dict.fromkeys(["child", "alarm", "insurance", "hepar2"], 1 / 20)
    params = list(targets)
    timeout = 600

    def setup(self, case):
        source, data, self.network = learned(case)
        with warnings.catch_warnings(action="ignore"):
            from pgmpy.inference import VariableElimination

        self.precise, self.items = VariableElimination(source), list(queries(data, 60))

    def one(self, query):
        return self.network.query(*query)

    def one_by_peer(self, query):
        return self.precise.query([query[0]], query[1], show_progress=False)

    def run(self):
        return [self.one(query) for query in self.items]

    def track_gap_of_nine_in_ten(self, case):
        return float(np.quantile([found.gap.max() for found in self.run()], 0.9))

    def note(self):
        return f"90% of gaps within {self.track_gap_of_nine_in_ten(None):.1e}"


class NetworkSampler(_Workload):
    beside = "pyAgrum's sampler, which gives inner bounds only"
    targets = {"asia": None}
    params = list(targets)

    def setup(self, case):
        _, _, self.network = learned(case)

    def run(self):
        return self.network.query("lung", {"xray": "yes", "dysp": "yes"})

    def peer(self):
        import pyagrum

        ends = [pyagrum.BayesNet(), pyagrum.BayesNet()]
        for side, precise in enumerate(ends):
            for node, states in self.network.states.items():
                precise.add(pyagrum.LabelizedVariable(node, node, list(states)))
            for node, table in self.network.tables.items():
                for parent in reversed(self.network.parents[node]):
                    precise.addArc(parent, node)
                precise.cpt(node).fillWith(tuple(table.probability())[side].ravel().tolist())
        credal = pyagrum.CredalNet(*ends)
        credal.intervalToCredal()
        sampler = pyagrum.CNMonteCarloSampling(credal)
        sampler.setEvidence({"xray": "yes", "dysp": "yes"})
        sampler.makeInference()
        return sampler.marginalMin("lung"), sampler.marginalMax("lung")

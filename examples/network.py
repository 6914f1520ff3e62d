"""From patients' records to a diagnosis, with bounds that narrow as records accumulate.

The records are simulated. A rare disease and a common cold both cause a cough; only the disease
makes the test positive, apart from false alarms.
"""

import numpy as np
import pandas as pd

from idmfast.network import CredalNetwork

rng = np.random.default_rng(2)
disease, cold = rng.random((2, 20_000)) < [[0.02], [0.3]]
records = pd.DataFrame(
    {
        "disease": disease,
        "cold": cold,
        "cough": rng.random(20_000) < 0.05 + 0.6 * disease + 0.3 * cold,
        "test": rng.random(20_000) < 0.03 + 0.9 * disease,
    }
)
edges = [("disease", "cough"), ("cold", "cough"), ("disease", "test")]
clinic = CredalNetwork(edges, states=dict.fromkeys(records, (False, True)))

print("records   P(disease | cough, positive test)   gap")
for count in (20, 200, 2000, 20_000):
    found = clinic.fit(records[:count]).query("disease", {"cough": True, "test": True})[1]
    print(f"{count:>7,}   {found.lower:.3f} to {found.upper:.3f}{'':22}{found.gap:.0e}")

"""Screen 100,000 simulated A/B tests, of which one in ten has a real effect."""

import numpy as np

from idmfast import IBM

rng = np.random.default_rng(0)
real = rng.random(100_000) < 0.1
visitors = rng.integers(20, 2000, len(real))
old = IBM(rng.binomial(visitors, 0.1), trials=visitors, s=1)
new = IBM(rng.binomial(visitors, 0.1 + 0.05 * real), trials=visitors, s=1)

lower, upper = new.greater(old)
verdicts = {
    "better under every prior": lower >= 0.975,
    "depends on the prior": (lower < 0.975) & (upper >= 0.975),
    "not shown under any": upper < 0.975,
}
print(f"{'new version, at 97.5%':<28}{'with an effect':>16}{'without':>10}")
for name, verdict in verdicts.items():
    print(f"{name:<28}{verdict[real].mean():>16.1%}{verdict[~real].mean():>10.1%}")

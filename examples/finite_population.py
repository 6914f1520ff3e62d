"""An audit: 80 of 2,000 invoices were drawn at random and checked. What holds for all 2,000?

The unchecked invoices are future observations, so a population total is a prediction.
"""

from idmfast import IDM

POPULATION = 2000
sample = IDM({"correct": 74, "minor error": 6, "major error": 0}, s=1, exhaustive=True)
unchecked = sample.predict(POPULATION - sample.total)

print(f"{'invoices with':<15}{'in the sample':<15}{'expected total':<17}95% limits for the total")
for name, event, seen in [
    ("a minor error", "minor error", 6),
    ("a major error", "major error", 0),
    ("any error", ["minor error", "major error"], 6),
]:
    lower, upper = (seen + end for end in unchecked.expectation(event))
    low, high = (seen + end for end in unchecked.interval(event))
    print(f"{name:<15}{seen:<15}{f'{lower:.0f} to {upper:.0f}':<17}{low:.0f} to {high:.0f}")

lower, upper = unchecked.pmf(0, "major error")
print(f"\nNo invoice at all has a major error: probability {lower:.2f} to {upper:.2f}.")

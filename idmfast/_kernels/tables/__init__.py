"""Association and mutual information in two-way tables."""

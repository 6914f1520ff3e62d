"""The reading of two-way tables."""

"""Sums, look-ups and hash tables over counts and labels."""

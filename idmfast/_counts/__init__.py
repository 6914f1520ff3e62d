"""Counts with their labels: storage, prior strength, and reading them from users' data."""

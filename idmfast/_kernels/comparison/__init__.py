"""Comparisons of independent quantities."""

"""Hashing labels, and Arrow text."""

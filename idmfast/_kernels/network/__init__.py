"""Inference in credal networks."""

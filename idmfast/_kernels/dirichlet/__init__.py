"""Normalisers, evidence, densities and entropies."""

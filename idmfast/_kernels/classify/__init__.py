"""Fitting and applying the credal classifiers."""

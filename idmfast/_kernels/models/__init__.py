"""The queries of the statistical models."""

"""The parameter set of an iLUCK model, and reading its samples."""

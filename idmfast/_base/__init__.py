"""Types, shapes, validation, errors, persistence, threads, progress and HTML."""

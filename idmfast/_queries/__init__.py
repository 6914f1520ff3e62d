"""The queries that several models share."""

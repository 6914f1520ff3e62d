"""The distribution of one chance or mean."""

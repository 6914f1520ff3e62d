"""Data that arrive in pieces: the weights of a tally, and the protocol for partitions."""

"""Future counts."""

"""Labels: how they are spelt, listed, read and matched."""

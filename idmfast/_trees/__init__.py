"""What the models over a tree of categories share: its layout, its parts and its sums."""

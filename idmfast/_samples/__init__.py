"""What the models of a sample of numbers share: measurements, and censored lifetimes."""

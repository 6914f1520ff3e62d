"""Special functions and general numerical methods. They know nothing of the models."""

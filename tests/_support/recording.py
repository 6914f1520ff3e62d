class Recorded:
    """A function of one number that notes where it was evaluated."""

    def __init__(self, function):
        self.function, self.places = function, []

    def __call__(self, x):
        self.places.append(x)
        return self.function(x)

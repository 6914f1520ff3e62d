"""Two players learn a game by fictitious play, each with an IDM of the other's moves.

The game is rock, paper, scissors in which a win with rock pays double. Its equilibrium plays
them a quarter, a half and a quarter of the time. Each round, a player uses the mixed maximin
strategy against every prior that the opponent's past moves leave open.
"""

import numpy as np

from idmfast import IDM

MOVES = ["rock", "paper", "scissors"]
PAYOFF = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])  # the same for both players

rng = np.random.default_rng(1)
beliefs = [IDM([0, 0, 0], categories=MOVES)] * 2

print(f"{'round':<7}" + "".join(f"{move:<15}" for move in MOVES) + "first player's maximal moves")
for played in range(2001):
    if played in (0, 5, 20, 100, 500, 2000):
        bounds = zip(*beliefs[0].probability(), strict=True)
        maximal = np.compress(beliefs[0].decide(PAYOFF), MOVES)
        cells = "".join(f"{lower:.2f} to {upper:.2f}   " for lower, upper in bounds)
        print(f"{played:<7}{cells}{', '.join(maximal)}")
    first, second = (rng.choice(MOVES, p=belief.maximin_strategy(PAYOFF)) for belief in beliefs)
    beliefs = [beliefs[0].observe([second]), beliefs[1].observe([first])]

print("\nThe bounds are the first player's, on the second player's next move.")

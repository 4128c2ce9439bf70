"""Big Small's equilibrium: exact for endgames and small variants, and fitted for the rest."""

from cardhall.agents.big_small.solver.answers import Answer, RoundAnswer, solve
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.matrix_game import solve_matrix_game
from cardhall.agents.big_small.solver.positions import Mix

__all__ = ["Answer", "FittedValues", "Mix", "RoundAnswer", "solve", "solve_matrix_game"]

"""Fitting Big Small's value function, and measuring how far an agent is from equilibrium."""

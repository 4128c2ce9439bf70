"""Any game as the learning libraries expect it: PettingZoo, Gymnasium and SB3."""

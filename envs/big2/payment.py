"""Who pays whom at the end of a game."""

import numpy as np

from cardhall.envs.big2.moves import larger_sets
from cardhall.envs.big2.rules import DOUBLING_CARDS, Rules
from cardhall.envs.big2.sets import FIRST_PAIR, PASS
from cardhall.envs.core.arrays import Bools, Ints, where_true


def debts(cards_left: Ints, assistant: Ints, rules: Rules) -> Ints:
    """(games, payer, payee) in bets, from `cards_left` (games, seats) and each assistant's seat."""
    payer, payee = cards_left[:, :, None], cards_left[:, None, :]
    to_winner = payee == 0
    if rules.payment == "winner":
        cards_paid: Ints = payer * to_winner
        return cards_paid
    owed = np.maximum(payer - payee, 0) * np.where(payer >= DOUBLING_CARDS, 2, 1)
    is_assistant = assistant[:, None] == np.arange(rules.players)
    assisted = (assistant >= 0)[:, None, None]
    everything = owed.sum(axis=1, keepdims=True)
    owed = np.where(assisted & to_winner, everything * is_assistant[:, :, None], owed)
    return np.where(is_assistant[:, None, :], 0, owed)


def payoffs(cards_left: Ints, assistant: Ints, rules: Rules) -> Ints:
    owed = debts(cards_left, assistant, rules)
    net: Ints = (owed.transpose(0, 2, 1) - owed) @ np.ones(rules.players, np.int64)
    return net


def could_have_prevented(hands: Ints, tables: Ints, winning_singles: Ints) -> Bools:
    """Whether each hand, facing its table, had a move after which the single could not follow."""
    # Single number n is card n - 1, so shifting by a single leaves the cards that beat it.
    playable = hands >> tables != 0  # nothing, for NO_MOVE or a set of several cards
    prevents: Bools = playable & ((hands >> winning_singles != 0) | (np.bitwise_count(hands) == 1))
    if len(rows := where_true(~prevents & ((tables == PASS) | (tables >= FIRST_PAIR)))):
        prevents[rows[larger_sets(hands[rows], tables[rows])[0]]] = True
    return prevents

"""A response that searches one round deeper than `champion-v2`, and so can find its errors."""

from typing import Any

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2, recent_games, turns_by_role
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Turns
from cardhall.agents.big_small.solver.replies import best_replies
from cardhall.agents.big_small.solver.rounds import (
    RoundGames,
    before_turning,
    game_values,
    round_games,
)
from cardhall.agents.big_small.solver.search import solved_sweep
from cardhall.envs.big_small import BIG, SMALL, Rules, View, bet
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.big_small.opponent import Opponent

_CANDIDATES = {CONTESTER: 4, BETTOR: 6}  # the replies that are searched
_DOUBT = 0.1  # a network errs most where its value is steep: by about this share of the rise
_LEAST_RISE = 0.1
_LEAST_CHANCE = 0.02  # a rarer move of the agent's is not searched


class SearchResponse:
    """A policy that replies best to one agent's mix in every round.

    It picks a few candidates by the champion's values. It then prices each position that they lead
    to by the champion's whole search of the next round, which is exact from seven rounds left.
    """

    def __init__(self, agent: Any, rules: Rules, samples: int = 100, seed: int = 0) -> None:
        self.opponent = Opponent(agent, rules, samples, seed)
        self._champion = ChampionV2()

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        mix = self.opponent.mix_across(view)
        moves = np.zeros(len(view), np.int64)
        for rows, turns, contesting in turns_by_role(view):
            moves[rows] = self.replies(turns, CONTESTER if contesting else BETTOR, mix[rows])
        return moves

    def reseed(self, seed: int) -> None:
        self.opponent.reseed(seed)

    def replies(self, turns: Turns, role: int, mix: Mix) -> Ints:
        moves = np.zeros(len(turns), np.int64)
        for run, sweep in self._champion.sweeps(turns, self.opponent.rules):
            if sweep is solved_sweep:
                _, moves[run] = best_replies(recent_games(turns[run], sweep), role, mix[run])
                continue
            for row in run[:, None]:
                game = recent_games(turns[row], sweep)
                moves[row] = self._searched_reply(turns[row], game, role, mix[row])
        return moves

    def _searched_reply(self, turn: Turns, game: RoundGames, role: int, mix: Mix) -> int:
        hand = np.array(bits.members(game.hands[0]))
        own = hand if role == CONTESTER else np.arange(bet(SMALL, 0), bet(BIG, game.stacks[0]) + 1)
        weights = np.bincount(mix.moves[mix.chances > 0], mix.chances[mix.chances > 0])
        theirs = np.flatnonzero(weights)
        grid = np.meshgrid(own, theirs, indexing="ij")
        cards, bets = grid if role == CONTESTER else grid[::-1]
        after = turn[np.zeros(cards.size, np.int64)].played(cards.ravel(), bets.ravel())
        stacks = after.chips[:, CONTESTER]
        starts = game.starts[hand.searchsorted(cards.ravel())]
        below, values, above = (
            game.following[starts + (stacks + step).clip(0, 2 * game.stacks[0])]
            for step in (-1, 0, 1)
        )
        # A position is taken as decided if it is so with a chip more or less too.
        doubts = np.where(
            (below == above) & (abs(values) == 1), 0, _LEAST_RISE + abs(above - below)
        )
        sign, chances = (-1 if role == CONTESTER else 1), weights[theirs]
        hopes = (sign * values + _DOUBT * doubts).reshape(cards.shape) @ chances
        best = np.argsort(-hopes, kind="stable")[: _CANDIDATES[role]]
        chosen = np.isin(np.arange(len(own)), best)[:, None] & (chances >= _LEAST_CHANCE)
        searched = np.flatnonzero(chosen.ravel() & (doubts > 0) & (stacks > 0))
        places = (starts + stacks)[searched]
        _, firsts, same = np.unique(places, return_index=True, return_inverse=True)
        if len(searched):
            values[searched] = before_turning(after[searched[firsts]], self._turn_values)[same]
        return int(own[best[(sign * values.reshape(cards.shape)[best] @ chances).argmax()]])

    def _turn_values(self, turns: Turns) -> Floats:
        values = np.zeros(len(turns))
        for run, sweep in self._champion.sweeps(turns, self.opponent.rules):
            values[run] = game_values(round_games(turns[run], sweep))
        return values

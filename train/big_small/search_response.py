"""A response that searches one round deeper than `champion-v2`, and so can find its errors."""

from typing import Any, ClassVar

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2, turns_by_role
from cardhall.agents.big_small.solver.look_ahead import doubts_in
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Turns
from cardhall.agents.big_small.solver.replies import best_replies
from cardhall.agents.big_small.solver.rounds import (
    Payoffs,
    before_turning,
    game_values,
    round_games,
)
from cardhall.agents.big_small.solver.search import solved_sweep
from cardhall.envs.big_small import BIG, SMALL, Rules, View, bet
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.big_small.opponent import Opponent

_MOST_CANDIDATES = {CONTESTER: 5, BETTOR: 8}  # the replies that are searched
_LEAST_CHANCE = 0.03  # a rarer move of the agent's is not searched


class SearchResponse:
    """A policy that replies best to one agent's mix in every round.

    It takes the replies that could be best by `champion`'s payoffs. It then prices each position
    that they lead to by that champion's whole search of the next round. With `champion-v2`, that is
    two rounds past the networks. The prices are exact from seven rounds left.
    """

    # The solver's table keeps so many games' endgames for the arena's prices.
    games_at_once: ClassVar[int] = 8

    def __init__(
        self,
        agent: Any,
        rules: Rules,
        samples: int = 100,
        seed: int = 0,
        champion: ChampionV2 | None = None,
    ) -> None:
        self.opponent = Opponent(agent, rules, samples, seed)
        self._champion = champion or ChampionV2()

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
                _, moves[run] = best_replies(round_games(turns[run], sweep), role, mix[run])
                continue
            for row in run[:, None]:
                moves[row] = self._searched_reply(turns[row], sweep, role, mix[row])
        return moves

    def _searched_reply(self, turn: Turns, sweep: Payoffs, role: int, mix: Mix) -> int:
        game = round_games(turn, sweep)
        hand = np.array(bits.members(game.hands[0]))
        own = hand if role == CONTESTER else np.arange(bet(SMALL, 0), bet(BIG, game.stacks[0]) + 1)
        weights = np.bincount(mix.moves[mix.chances > 0], mix.chances[mix.chances > 0])
        theirs = np.flatnonzero(weights)
        grid = np.meshgrid(own, theirs, indexing="ij")
        cards, bets = grid if role == CONTESTER else grid[::-1]
        after = turn[np.zeros(cards.size, np.int64)].played(cards.ravel(), bets.ravel())
        stacks = after.chips[:, CONTESTER].reshape(cards.shape)
        places = game.starts[hand.searchsorted(cards)] + stacks  # (own moves, theirs)
        sign, chances = (-1 if role == CONTESTER else 1), weights[theirs]
        values, doubts = sign * game.following, doubts_in(game)
        expected = values[places] @ chances
        hopes = expected + doubts[places] @ chances
        # Against the equal card every bet leads to the same position, and only one need be kept.
        distinct = np.sort(np.unique(places, axis=0, return_index=True)[1])
        hopeful = distinct[hopes[distinct] >= expected[distinct].max()]
        best = hopeful[np.argsort(-hopes[hopeful], kind="stable")[: _MOST_CANDIDATES[role]]]
        chosen = np.isin(np.arange(len(own)), best)[:, None] & (chances >= _LEAST_CHANCE)
        cells = np.flatnonzero(chosen & (doubts[places] > 0))
        if len(best) > 1 and len(cells):
            searched, firsts = np.unique(places.ravel()[cells], return_index=True)
            values[searched] = sign * before_turning(after[cells[firsts]], self._turn_values)
        return int(own[best[(values[places[best]] @ chances).argmax()]])

    def _turn_values(self, turns: Turns) -> Floats:
        values = np.zeros(len(turns))
        for run, sweep in self._champion.sweeps(turns, self.opponent.rules):
            values[run] = game_values(round_games(turns[run], sweep))
        return values

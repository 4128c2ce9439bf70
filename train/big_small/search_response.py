"""A response that searches one round deeper than the champion, and so can find its errors."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2, ChampionV3
from cardhall.agents.big_small.solver.look_ahead import error_margins
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Stages
from cardhall.agents.big_small.solver.stage_games import StageGames, before_turning, index_after
from cardhall.agents.big_small.solver.strategies import best_replies, legal_moves
from cardhall.envs.big_small import Rules
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.big_small.opponent import Opponent, Response

_MOST_CANDIDATES = {CONTESTER: 5, BETTOR: 8}  # the replies that are searched
_LEAST_PROBABILITY = 0.03  # a rarer move of the agent's is not searched


class SearchResponse(Response):
    """Needs no training, and is for strong agents.

    It takes the replies that could be best by `champion`'s payoffs. It then prices each position
    that they lead to by that champion's whole search of the next round. With `champion-v3`, that is
    two rounds past the networks. The prices are exact from seven rounds left.
    """

    # The transposition table keeps so many games' endgames for the arena's prices.
    games_at_once: ClassVar[int] = 8

    def __init__(
        self,
        agent: Any,
        rules: Rules,
        samples: int = 100,
        seed: int = 0,
        champion: ChampionV2 | None = None,
    ) -> None:
        super().__init__(Opponent(agent, rules, samples, seed))
        self.champion = champion or ChampionV3()

    def replies(self, stages: Stages, role: int, mix: Mix) -> Ints:
        moves = np.zeros(len(stages), np.int64)
        for run, games, exact in self.champion.stage_games(stages, self.opponent.rules):
            if exact:
                _, moves[run] = best_replies(games, role, mix[run])
                continue
            errors = error_margins(games)
            for game, row in enumerate(run):
                stage, strategy = stages[row : row + 1], mix.by_move(row)
                moves[row] = self._searched_reply(stage, games, game, errors, role, strategy)
        return moves

    def _searched_reply(
        self,
        stage: Stages,
        games: StageGames,
        game: int,
        errors: Floats,
        role: int,
        strategy: Floats,
    ) -> int:
        own, theirs = legal_moves(games, game, role), np.flatnonzero(strategy)
        grid = np.meshgrid(own, theirs, indexing="ij")
        cards, bets = grid if role == CONTESTER else grid[::-1]
        indices = index_after(games, game, cards, bets)  # (own moves, theirs)
        sign, probabilities = (-1 if role == CONTESTER else 1), strategy[theirs]
        payoffs = sign * games.following[indices]
        expected = payoffs @ probabilities
        upper_bounds = expected + errors[indices] @ probabilities
        # Against the equal card every bet leads to the same position, and only one need be kept.
        distinct = np.sort(np.unique(indices, axis=0, return_index=True)[1])
        best = distinct[upper_bounds[distinct] >= expected[distinct].max()]
        best = best[np.argsort(-upper_bounds[best], kind="stable")[: _MOST_CANDIDATES[role]]]
        chosen = np.isin(np.arange(len(own)), best)[:, None] & (probabilities >= _LEAST_PROBABILITY)
        cells = np.flatnonzero(chosen & (errors[indices] > 0))
        if len(best) > 1 and len(cells):
            searched, firsts = np.unique(indices.flat[cells], return_index=True)
            after = stage[0 * firsts].played(cards.flat[cells[firsts]], bets.flat[cells[firsts]])
            stage_values = partial(self.champion.stage_values, rules=self.opponent.rules)
            better, found = sign * before_turning(after, stage_values), np.isin(indices, searched)
            payoffs[found] = better[searched.searchsorted(indices[found])]
        return int(own[best[(payoffs[best] @ probabilities).argmax()]])

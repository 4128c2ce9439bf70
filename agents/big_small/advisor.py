"""Big Small's `Advisor`: a move's value against the champion's mix. It needs no guesses."""

from functools import cache

import numpy as np

from cardhall.agents.assessment import Advisor, Assessment, champion_of
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.look_ahead import error_margins
from cardhall.agents.big_small.solver.positions import CONTESTER, stages_by_role
from cardhall.agents.big_small.solver.stage_games import index_after
from cardhall.agents.loading import load
from cardhall.envs.big_small import GAME, View, side_of, stake_of
from cardhall.envs.core.arrays import Ints, where_true
from cardhall.envs.core.legal import LegalMoves

_LEAST_PROBABILITY = 1e-6  # a smaller one comes of breaking ties
_ERRORS_IN_A_MARGIN = 2


def assess(view: View, guesses: int = 0, seeds: Ints | None = None) -> Assessment:
    champion, legal = _champion(), view.legal
    probabilities, values, errors = np.zeros((3, len(legal.moves)))
    is_exact = np.zeros(len(view), np.bool_)
    for rows, stages, role in stages_by_role(view):
        for run, games, exact in champion.stage_games(stages, view.rules):
            own, other = (champion.strategy(games, each, exact) for each in (role, 1 - role))
            doubts = np.zeros(len(games.following)) if exact else error_margins(games)
            is_exact[rows[run]] = exact
            for stage, row in enumerate(rows[run].tolist()):
                moves, part = legal[row], slice(*legal.offsets[row : row + 2])
                used = other.chances[stage] > 0
                replies, chances = other.moves[stage, used], other.chances[stage, used]
                pair = (moves[:, None], replies) if role == CONTESTER else (replies, moves[:, None])
                after = index_after(games, stage, *pair)
                values[part] = games.following[after] @ chances * (-1 if role == CONTESTER else 1)
                errors[part] = doubts[after] @ chances / _ERRORS_IN_A_MARGIN
                probabilities[part] = own.by_move(stage, moves[-1] + 1)[moves]
    return Assessment(legal, probabilities, values, errors, is_exact)


def compare(view: View, played: Ints, closely: bool) -> Assessment:
    """The champion's move is its likeliest, or its likeliest on the side that was called."""
    whole, legal, rows = assess(view), view.legal, view.legal.rows
    in_mix = whole.probabilities >= _LEAST_PROBABILITY
    same_side = ~view.contesting[rows] & (side_of(legal.moves) == side_of(played)[rows])
    own = legal.best(whole.probabilities + (in_mix & same_side))
    places = np.column_stack([where_true(legal.moves == each[rows]) for each in (played, own)])
    pairs = places[~in_mix[places[:, 0]]].ravel()
    moves = LegalMoves.from_rows(rows[pairs], legal.moves[pairs], len(view))
    probabilities, values = whole.probabilities[pairs], whole.values[pairs]
    return Assessment(moves, probabilities, values, whole.errors[pairs], whole.exact)


def kinds(view: View, played: Ints, better: Ints) -> list[str]:
    stake, better_stake = stake_of(played), stake_of(better)
    both_stake = np.minimum(stake, better_stake) > 0
    fits = {
        "wrong card": view.contesting,
        "wrong side": both_stake & (side_of(played) != side_of(better)),
        "stake too high": stake > better_stake,
    }
    names: list[str] = np.select(list(fits.values()), list(fits), "stake too low").tolist()
    return names


def position(view: View) -> tuple[str, str]:
    turn = view.readable()
    hand, other = (" ".join(map(str, cards)) for cards in (turn.hand, turn.opponent_hand))
    chips = "chips {:,} to {:,}".format(*turn.chips)
    round_ = f"round {turn.rules.rounds - turn.rounds_left + 1} of {turn.rules.rounds}"
    return hand, f"{round_}; dealer's {turn.dealer_card}; {chips}; opponent holds {other}"


@cache
def _champion() -> Champion:
    champion = load(GAME, champion_of(GAME)).policy
    assert isinstance(champion, Champion)
    return champion


ADVISOR = Advisor(assess, compare, kinds, position, is_sampled=False)

"""When an agent passes though it could play, and what that gains."""

from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.cards import RANKS
from cardhall.envs.big2.sets import FIRST_PAIR
from cardhall.envs.core.arrays import Bools
from cardhall.train.big2.study.games import Games, RecordedTurns
from cardhall.train.report.findings import Findings

_NEARLY_OUT = 3  # cards
_SIZES = {"single": 1, "pair": 2, "triple": 3, "five cards": 5}


def passes_by_rank(games: Games) -> Findings:
    """How often it passes on a single that it could beat, by the card that this would cost."""
    turns = games.turns(lambda view: (view.table < FIRST_PAIR) & _may_pass_or_play(view))
    rank = (turns.weakest() - 1) // 4  # single number n is card n - 1
    cases = {name: rank == index for index, name in enumerate(RANKS)}
    title, case = "Passing on a single that it could beat", "its lowest card that would do"
    return _pass_rates(games, title, case, turns, cases)


def passes_by_set(games: Games) -> Findings:
    """How often it passes on a set that it could beat, by the size of the set."""
    turns = games.turns(_may_pass_or_play)
    return _pass_rates(games, "Passing by choice", "on the table", turns, _by_size(turns))


def pass_worth(games: Games) -> Findings:
    """What one of its chosen passes gains over playing the weakest set that beats the table."""
    turns, worth = games.turns(_may_pass_or_play), {}
    for size, rows in _by_size(turns).items():
        passes = games.sample(turns[rows & (turns.move == PASS)])
        worth[size] = games.estimate(games.gains(passes), passes.game)
    note = (
        "Its payoff after a pass that it chose, less that after its weakest answer instead, "
        f"for up to {games.deals:,} passes of each kind."
    )
    return games.findings("What a chosen pass is worth", "on the table", {"worth": worth}, note)


def _pass_rates(
    games: Games, title: str, case: str, turns: RecordedTurns, cases: dict[str, Bools]
) -> Findings:
    close = turns.view.cards_left[:, 1:].min(axis=1) <= _NEARLY_OUT
    phases = {
        f"every opponent has over {_NEARLY_OUT} cards": ~close,
        f"one has {_NEARLY_OUT} or fewer": close,
    }
    series = {n: games.shares(turns, turns.move == PASS, rows, cases) for n, rows in phases.items()}
    note = "The share of such turns where it passes."
    return games.findings(title, case, series, note, percent=True)


def _may_pass_or_play(view: View) -> Bools:
    free: Bools = (view.table != PASS) & (view.legal.counts > 1)
    return free


def _by_size(turns: RecordedTurns) -> dict[str, Bools]:
    return {name: all_sets().size[turns.view.table] == size for name, size in _SIZES.items()}

"""The solution of one position, in plain values."""

from dataclasses import dataclass
from functools import partial

from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.fitted import SHIPPED, shipped_values
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Mix,
    Positions,
    Stages,
    ValueFunction,
)
from cardhall.agents.big_small.solver.stage_games import game_values, stage_games
from cardhall.agents.big_small.solver.strategies import Preference, equilibrium
from cardhall.envs.big_small import Position, Rules, move_text
from cardhall.envs.big_small.position import read_position
from cardhall.envs.big_small.rules import MAX_STARTING_CHIPS
from cardhall.envs.core import bits
from cardhall.support.errors import InputError
from cardhall.support.tables import Table, Tabular

_ANY_GAME = Rules(chips=MAX_STARTING_CHIPS)
_DIGITS = 12
_PREFERENCE = Preference(all_in_when_sure=True)  # a smaller stake may be as good, but never better


@dataclass(frozen=True)
class RoundAnswer:
    """Best play once a dealer card is turned. A strategy lists the likeliest move first."""

    dealer_card: int
    value: float
    contester: dict[str, float]
    bettor: dict[str, float]


@dataclass(frozen=True)
class Answer(Tabular):
    """A position's value, and both players' best play in its first round."""

    value: float  # the next Contester's chance of winning, minus its chance of losing
    exact: bool  # otherwise this is an estimate from the fitted values
    rounds: list[RoundAnswer]  # one for each dealer card that may be turned

    def table(self) -> Table:
        rows = [
            {
                "dealer card": str(each.dealer_card),
                "Contester": mix_text(each.contester),
                "Bettor": mix_text(each.bettor),
                "value": f"{each.value:+.3f}",
            }
            for each in self.rounds
        ]
        kind = "exact" if self.exact else "an estimate"
        return Table(rows, f"In all, {self.value:+.6f} to the Contester ({kind}).", text_columns=3)


def mix_text(mix: dict[str, float]) -> str:
    return ", ".join(f"{move} ({probability:.1%})" for move, probability in mix.items())


def solve(position: Position, estimate: bool = False) -> Answer:
    """Solve a position. One that is too large is refused, unless an `estimate` will do."""
    position = read_position(position, _ANY_GAME)
    start = Positions.of(position)
    size = search.size(start)[0]
    is_exact = bool(size <= search.MAX_SIZE)
    if not (is_exact or estimate):
        raise InputError(
            f"too large to solve exactly: its size is {size:.1e}, and the limit is "
            f"{search.MAX_SIZE:.1e}; ask for an estimate, as with --estimate"
        )
    stages = Stages.of(position)
    games = stage_games(stages, search.exact_values if is_exact else _fitted_values(start))
    values = game_values(games)
    cards, bets = (equilibrium(games, role, _PREFERENCE) for role in (CONTESTER, BETTOR))
    rounds = [
        RoundAnswer(dealer, _tidy(values[row]), _by_text(cards, row), _by_text(bets, row))
        for row, dealer in enumerate(stages.dealer.tolist())
    ]
    return Answer(_tidy(values.mean()), is_exact, rounds)


def _fitted_values(start: Positions) -> ValueFunction:
    for rules in SHIPPED.values():
        played = rules.rounds - start.rounds_left
        gone = [played // 2, (played + 1) // 2]
        hands = rules.cards - bits.count(start.hands)
        decks = rules.dealer_cards - bits.count(start.decks)
        fits = hands[0].tolist() == decks[0].tolist() == gone
        if fits and (values := shipped_values(rules, version=3)):
            return partial(values.sweep, exact_rounds=1)
    raise InputError(
        "too large to solve exactly, and an estimate needs the numbers of cards that the full game "
        "or quick mode has in that round"
    )


def _by_text(mix: Mix, row: int) -> dict[str, float]:
    # Breaking ties moves a probability by less than this rounding.
    probabilities = mix.by_move(row).round(7)
    likeliest = sorted(probabilities.nonzero()[0], key=lambda move: -probabilities[move].round(6))
    return {move_text(int(move)): float(probabilities[move]) for move in likeliest}


def _tidy(value: float) -> float:
    return round(float(value), _DIGITS) + 0.0  # adding zero turns -0.0 into 0.0

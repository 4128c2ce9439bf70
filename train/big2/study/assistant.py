"""What the assistant rule changes: who pays, how an agent guards, and what guarding gains."""

from dataclasses import replace

import numpy as np

from cardhall.envs.big2 import PASS, View
from cardhall.envs.big2.sets import FIRST_PAIR
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools
from cardhall.support.errors import InputError
from cardhall.train.big2.study.games import Games
from cardhall.train.report.findings import Findings


def assistant_bill(games: Games) -> Findings:
    """The endings that have an assistant, settled with the rule and without it."""
    cards_left = games.outcome.details["cards_left"].astype(np.int64)
    liable = games.outcome.details["assistant"].astype(np.bool_)
    assisted = np.count_nonzero(liable, axis=1) > 0
    others = assisted[:, None] & ~liable & (cards_left > 0)
    seats = {"the assistant": liable, "each other loser": others}
    _require_the_rule(games)
    plain = games.unassisted_payoffs
    series = {
        name: {seat: games.estimate(paid[own], own.nonzero()[0]) for seat, own in seats.items()}
        for name, paid in {"with the rule": games.outcome.payoffs, "without": plain}.items()
    }
    share = games.estimate(assisted)
    assert share is not None  # there are always enough deals
    note = (
        f"{share.as_percent()} of games have an assistant. These are their endings, paid both ways."
    )
    return games.findings("Who pays under the assistant rule", "seat", series, note)


def guarding(games: Games) -> Findings:
    """How often it plays its highest card or a larger set, where a lower single would do."""
    turns = games.turns(_has_two_singles)
    view, last = turns.view, turns.view.cards_left[:, 1:] == 1
    guards = (turns.move >= FIRST_PAIR) | (view.hand >> turns.move == 0)
    cases = {
        "the next seat": last[:, 0],
        "only a later seat": ~last[:, 0] & last.any(axis=1),
        "nobody": ~last.any(axis=1),
    }
    tables = {"on a lead": view.table == PASS, "on a single": view.table != PASS}
    series = {name: games.shares(turns, guards, rows, cases) for name, rows in tables.items()}
    note = "Of turns with two singles or more to play, those with its highest card or a larger set."
    title = "Guarding, by who has one card left"
    return games.findings(title, "one card left", series, note, percent=True)


def guard_worth(games: Games) -> Findings:
    """What its move gains over its lowest single, when the next seat has one card left."""
    _require_the_rule(games)
    without = replace(games.rules, assistant=False)
    turns = games.turns(lambda view: _has_two_singles(view) & (view.cards_left[:, 1] == 1))
    turns = games.sample(turns[turns.move != turns.weakest()])
    ruled = games.gains(turns)
    plain = games.payoffs_after(turns, turns.move, without)
    plain -= games.payoffs_after(turns, turns.weakest(), without)
    gains = {"with the rule": ruled, "without": plain, "the rule adds": ruled - plain}
    worth = {name: games.estimate(each, turns.game) for name, each in gains.items()}
    note = (
        "Where the next seat has one card and it does not play its lowest single: its payoff, "
        f"less that after the lowest single instead, for {len(turns):,} such turns."
    )
    return games.findings("What guarding is worth", "assistant", {"worth": worth}, note)


def _has_two_singles(view: View) -> Bools:
    # Single number n is card n - 1, so shifting by a single leaves the cards that beat it.
    two: Bools = (view.table < FIRST_PAIR) & (bits.count(view.hand >> view.table) >= 2)
    return two


def _require_the_rule(games: Games) -> None:
    if not games.rules.has_assistant:
        raise InputError("these games were played without the assistant rule")

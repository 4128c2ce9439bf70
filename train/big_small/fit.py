"""Fits Big Small's value function backwards, from the last round to the first.

A round's targets are the values of its matrix games, with the next round's network as payoffs.
The fit makes three passes. The first learns from careless games, and each later one from games
played by the values of the pass before. Nearly all of the work goes into the last.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.network import ValueNetwork
from cardhall.agents.big_small.solver.positions import CONTESTER, Positions
from cardhall.agents.big_small.solver.search import Solver
from cardhall.agents.big_small.solver.stage_games import backed_up
from cardhall.envs.big_small import Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.seeds import MAX_SEED
from cardhall.support.options import check, setting
from cardhall.support.progress import Report
from cardhall.train.big_small.regression import Examples, new_network, regress, rms_error
from cardhall.train.big_small.sampling import (
    PAIRS,
    careless,
    doubting,
    mostly_undecided,
    neighbours,
    visited,
)
from cardhall.train.settings_file import SETTINGS_FILE, claimed, saved_settings

_PASSES = (("first", 0.004), ("rough", 0.02), ("values", 1.0))  # a file's name, and its effort
_HIDDEN, _SMALL_HIDDEN = (192, 160, 128), (64, 64)
_MINOR_SHARE = 0.15  # of the effort, for a network that play hardly depends on
_HELD_OUT = 50  # one row in this many
_ROWS_AT_ONCE = 150
_TABLE_BYTES = 2_000_000_000
# At an effort of 1:
_GAMES, _VISITS, _CARDS_PLAYED, _MOST_ROWS = 70_000, 5_000_000, 8_000_000, 320_000


@dataclass(frozen=True)
class FitSettings:
    rules: Rules
    # The targets rest on solved values where at most this many rounds are left.
    exact_rounds: int = setting(low=0, high=4)
    effort: float = setting(1.0, low=1e-9, high=10)  # scales the games, examples and updates
    seed: int = setting(0, low=0, high=MAX_SEED)

    def __post_init__(self) -> None:
        check(self, skip=["rules"])


def default_settings(rules: Rules, effort: float, folder: Path) -> FitSettings:
    """A fit that has begun in `folder` keeps its own effort and exact rounds."""
    if (folder / SETTINGS_FILE).exists():
        with saved_settings(folder) as saved:
            return FitSettings(rules, saved.get("exact_rounds"), saved.get("effort"))  # type: ignore[arg-type]
    # Solving several rounds for every example is too slow where dealer cards are left over.
    return FitSettings(rules, 3 if rules.rounds == 2 * rules.dealer_cards else 1, effort)


def fit(
    settings: FitSettings, folder: Path, report: Report = lambda done, note: None
) -> FittedValues:
    """Fit every round. `folder` keeps each finished network, and a second call goes on from it."""
    with claimed(folder, asdict(settings)):
        return _fit_pass(len(_PASSES) - 1, settings, folder, report)


def _fit_round(
    start: ValueNetwork,
    seen: Positions,
    targets_of: Callable[[Positions], Floats],
    effort: float,
    rng: np.random.Generator,
) -> tuple[ValueNetwork, float]:
    """A network for the positions near `seen`, and its error on those that were held out.

    It is `start` itself if that does better on them, as it can when there are few examples.
    """
    choices = int(bits.count(seen.hands[0, CONTESTER]) * bits.count(seen.decks[0, CONTESTER]))
    rows = max(round(effort * min(_CARDS_PLAYED / choices, _MOST_ROWS)), 100)
    positions, step = neighbours(seen, rows, rng), _ROWS_AT_ONCE * PAIRS
    targets = [targets_of(positions[at : at + step]) for at in range(0, len(positions), step)]
    examples = Examples.of(start, positions, np.concatenate(targets), PAIRS)
    held_out, examples = (
        examples[own] for own in np.split(rng.permutation(rows), [rows // _HELD_OUT])
    )
    candidates = start, regress(start, examples, _VISITS * effort, rng)
    scored = ((network, rms_error(network, held_out)) for network in candidates)
    return min(scored, key=itemgetter(1))


def _fit_pass(number: int, settings: FitSettings, folder: Path, report: Report) -> FittedValues:
    """The values of one pass: the networks that are saved, and new ones for the other rounds."""
    (name, share), rules, exact_rounds = _PASSES[number], settings.rules, settings.exact_rounds
    path, effort = folder / f"{name}.safetensors", settings.effort * share
    values = FittedValues.load(path) if path.exists() else FittedValues(rules)
    if not (missing := [left for left in range(1, rules.rounds) if left not in values.networks]):
        return values
    earlier = _fit_pass(number - 1, settings, folder, report) if number else None
    player = partial(doubting, earlier.sweep) if earlier else careless
    rng = np.random.default_rng([settings.seed, number])
    seen = visited(rules, (player, player), max(round(_GAMES * effort), 200), rng, 1.0, rarity=8)
    for left in missing:
        rng = np.random.default_rng([settings.seed, number, left])
        near = mostly_undecided(seen[left], earlier.sweep, rng) if earlier else seen[left]
        if left <= exact_rounds:
            start = new_network(_SMALL_HIDDEN, rng)
        elif left - 2 <= exact_rounds:
            start = new_network(_HIDDEN, rng)
        else:
            start = values.networks[left - 2]  # where the roles are the same
        following = Solver(_TABLE_BYTES) if left - 1 <= exact_rounds else values.sweep
        # Play solves the last rounds, and after the first round there are few positions to learn.
        is_minor = left <= exact_rounds or left == rules.rounds - 1 > exact_rounds + 3
        own = effort * (_MINOR_SHARE if is_minor else 1)
        targets_of = partial(backed_up, values=following)
        values.networks[left], error = _fit_round(start, near, targets_of, own, rng)
        values.save(path)
        note = f"{name}: round {rules.rounds - left + 1}, error {error:.4f}"
        report(left / (rules.rounds - 1), note)
    return values

"""Fits Big Small's value function backwards, from the last round to the first.

A round's targets are the values of its matrix games, with the next round's network as payoffs.
A first, rough pass learns from careless games. The second learns from the games of the first.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from cardhall.agents import Policy
from cardhall.agents.big_small.champion import EXACT_ROUNDS, Champion
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.network import Network
from cardhall.agents.big_small.solver.positions import CONTESTER, Positions
from cardhall.agents.big_small.solver.rounds import backed_up
from cardhall.envs.big_small import Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.seeds import MAX_SEED
from cardhall.support.options import check, setting
from cardhall.support.progress import Report
from cardhall.train.big_small.regression import (
    Descent,
    Examples,
    new_network,
    regress,
    typical_error,
)
from cardhall.train.big_small.sampling import PAIRS, careless, neighbours, visited
from cardhall.train.settings_file import claimed

_DESCENT = Descent(rate=1.5e-2)
_ROUGH_SHARE = 0.06
_ROWS_AT_ONCE = 200
# At an effort of 1:
_GAMES, _UPDATES, _CARDS_PLAYED = 10_000, 3000, 3_000_000
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class FitSettings:
    rules: Rules
    # The targets rest on solved values where at most this many rounds are left.
    exact_rounds: int = setting(low=0, high=4)
    effort: float = setting(1.0, low=1e-9, high=10)  # scales the games, examples and updates
    seed: int = setting(0, low=0, high=MAX_SEED)

    def __post_init__(self) -> None:
        check(self, skip=["rules"])


def affordable_exact_rounds(rules: Rules) -> int:
    """Solving two rounds for every example is too slow where dealer cards are left over."""
    return EXACT_ROUNDS if rules.rounds == 2 * rules.dealer_cards else 1


def fit(
    settings: FitSettings, folder: Path, report: Report = lambda done, note: None
) -> FittedValues:
    """Fit every round. `folder` keeps each finished network, and a second call goes on from it."""
    with claimed(folder, asdict(settings)):
        rough = _pass(settings, careless, _ROUGH_SHARE, folder / "rough.safetensors", report)
        player = Champion(min(settings.exact_rounds, 1), rough)
        return _pass(settings, player, 1, folder / "values.safetensors", report)


def games_for(effort: float) -> int:
    return max(round(_GAMES * effort), 200)


def fit_round(
    start: Network,
    seen: Positions,
    targets_of: Callable[[Positions], Floats],
    effort: float,
    descent: Descent,
    rng: np.random.Generator,
    one_in: int = 50,
) -> tuple[Network, float]:
    """A network for the positions near `seen`, and its error on the `one_in` that were held out.

    It is `start` itself if that does better on them, as it can when there are few examples.
    """
    choices = int(bits.count(seen.hands[0, CONTESTER]) * bits.count(seen.decks[0, CONTESTER]))
    rows = max(round(effort * min(_CARDS_PLAYED / choices, _MOST_ROWS)), 100)
    positions, step = neighbours(seen, rows, rng), _ROWS_AT_ONCE * PAIRS
    targets = [targets_of(positions[at : at + step]) for at in range(0, len(positions), step)]
    examples = Examples.of(positions, np.concatenate(targets), PAIRS)
    held_out, kept = examples[: rows // one_in], examples[rows // one_in :]
    candidates = start, regress(start, kept, round(_UPDATES * effort), descent, rng)
    scored = ((network, typical_error(network, held_out)) for network in candidates)
    return min(scored, key=itemgetter(1))


def _pass(
    settings: FitSettings, player: Policy, share: float, path: Path, report: Report
) -> FittedValues:
    rules, effort = settings.rules, settings.effort * share
    values = FittedValues.load(path) if path.exists() else FittedValues(rules)
    missing = [left for left in range(1, rules.rounds) if left not in values.networks]
    if not missing:
        return values
    seen = visited(rules, (player, player), games_for(effort), np.random.default_rng(settings.seed))
    sweep = partial(values.sweep, exact_rounds=settings.exact_rounds)
    for left in missing:
        rng = np.random.default_rng([settings.seed, left])
        # Two rounds later the roles are the same, so that network is the best start.
        start = values.networks.get(left - 2) or new_network(rng)
        # Rounds that are solved in play need only a rough network.
        own = effort * (_ROUGH_SHARE if left <= settings.exact_rounds else 1) ** 0.5
        targets_of = partial(backed_up, sweep=sweep)
        values.networks[left], error = fit_round(start, seen[left], targets_of, own, _DESCENT, rng)
        values.save(path)
        done = left / (rules.rounds - 1)
        report(done, f"{path.stem}: round {rules.rounds - left + 1}, error {error:.4f}")
    return values

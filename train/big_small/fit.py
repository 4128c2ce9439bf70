"""Fits Big Small's value function backwards, from the last round to the first.

A round's targets are the values of its matrix games, with the next round's network as payoffs.
A first, rough pass learns from careless games. The second learns from the games of the first.
A refit is one more pass, on deeper exact values and on positions nearer to best play.
"""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from cardhall.agents import Policy
from cardhall.agents.big_small.champion import EXACT_ROUNDS, Champion
from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.network import ValueNetwork
from cardhall.agents.big_small.solver.positions import CONTESTER, Positions, values_of
from cardhall.agents.big_small.solver.stage_games import backed_up
from cardhall.envs.big_small import Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.seeds import MAX_SEED
from cardhall.support.options import check, setting
from cardhall.support.progress import Report
from cardhall.train.big_small.regression import Descent, Examples, new_network, regress, rms_error
from cardhall.train.big_small.sampling import PAIRS, careless, neighbours, visited
from cardhall.train.settings_file import claimed

_DESCENT = Descent(learning_rate=1.5e-2)
_ROUGH_SHARE = 0.06
_ROWS_AT_ONCE = 200
# At an effort of 1:
_GAMES, _UPDATES, _CARDS_PLAYED = 10_000, 3000, 3_000_000
_MOST_ROWS = 200_000
# Of a refit:
_REFIT_EFFORT = 1.5  # as a multiple of a first fit's
_REFIT_DESCENT = Descent(learning_rate=8e-3, huber_delta=0.04)
_REFIT_NOISE = 0.35
_SOLVED_SHARE = 0.25  # of the effort, for the network whose every example is solved
_DECIDED = 0.99
_MOST_CHIPS_SOLVED, _MOST_SIZE_SOLVED = 50, 2e9
_TABLE_BYTES = 4_000_000_000

# Fits the network of some seen positions, and gives its error.
_FitRound = Callable[[Positions, np.random.Generator], tuple[ValueNetwork, float]]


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


def deeper_exact_rounds(rules: Rules) -> int:
    """For a refit. Where dealer cards are left over, even one round more is too slow."""
    return affordable_exact_rounds(rules) + 2 * (rules.rounds == 2 * rules.dealer_cards)


def fit(
    settings: FitSettings, folder: Path, report: Report = lambda done, note: None
) -> FittedValues:
    """Fit every round. `folder` keeps each finished network, and a second call goes on from it."""
    with claimed(folder, asdict(settings)):
        rough = _fit_anew(settings, careless, _ROUGH_SHARE, folder / "rough.safetensors", report)
        player = Champion(min(settings.exact_rounds, 1), rough)
        return _fit_anew(settings, player, 1, folder / "values.safetensors", report)


def refit(
    start: FittedValues,
    settings: FitSettings,
    folder: Path,
    report: Report = lambda done, note: None,
) -> FittedValues:
    """Fit the networks before the exact rounds again. `folder` serves as it does for `fit`."""
    rules, effort = settings.rules, settings.effort * _REFIT_EFFORT
    networks = {left: start.network(left) for left in range(1, rules.rounds)}
    values = FittedValues(rules, {n: networks[n] for n in networks if n <= settings.exact_rounds})

    def fit_one(seen: Positions, rng: np.random.Generator) -> tuple[ValueNetwork, float]:
        targets_of, own = partial(backed_up, values=values.sweep), effort
        if seen.rounds_left == settings.exact_rounds + 1:
            targets_of = partial(_solved, start=start, solver=search.Solver(_TABLE_BYTES))
            own *= _SOLVED_SHARE
        # The neighbours of undecided positions include enough that are decided.
        undecided = abs(values_of(seen, start.sweep)) < _DECIDED
        seen = seen[undecided] if undecided.any() else seen
        return fit_round(networks[seen.rounds_left], seen, targets_of, own, _REFIT_DESCENT, rng)

    players = (Champion(1, start),) * 2
    play = partial(visited, rules, players, games_for(effort), most_noise=_REFIT_NOISE)
    weights = b"".join(layer.tobytes() for each in networks.values() for layer in each.layers)
    with claimed(folder, asdict(settings) | {"start": hashlib.sha256(weights).hexdigest()}):
        _fit_backwards(values, play, fit_one, settings.seed, folder / "values.safetensors", report)
    return values


def games_for(effort: float) -> int:
    return max(round(_GAMES * effort), 200)


def fit_round(
    start: ValueNetwork,
    seen: Positions,
    targets_of: Callable[[Positions], Floats],
    effort: float,
    descent: Descent,
    rng: np.random.Generator,
    one_in: int = 50,
) -> tuple[ValueNetwork, float]:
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
    scored = ((network, rms_error(network, held_out)) for network in candidates)
    return min(scored, key=itemgetter(1))


def _fit_anew(
    settings: FitSettings, player: Policy, share: float, path: Path, report: Report
) -> FittedValues:
    values, effort = FittedValues(settings.rules), settings.effort * share
    sweep = partial(values.sweep, exact_rounds=settings.exact_rounds)

    def fit_one(seen: Positions, rng: np.random.Generator) -> tuple[ValueNetwork, float]:
        # Two rounds later the roles are the same, so that network is the best start.
        start = values.networks.get(seen.rounds_left - 2) or new_network(rng)
        # Rounds that are solved in play need only a rough network.
        own = effort * (_ROUGH_SHARE if seen.rounds_left <= settings.exact_rounds else 1) ** 0.5
        return fit_round(start, seen, partial(backed_up, values=sweep), own, _DESCENT, rng)

    play = partial(visited, settings.rules, (player, player), games_for(effort))
    _fit_backwards(values, play, fit_one, settings.seed, path, report)
    return values


def _fit_backwards(
    values: FittedValues,
    play: Callable[[np.random.Generator], dict[int, Positions]],
    fit_one: _FitRound,
    seed: int,
    path: Path,
    report: Report,
) -> None:
    """Give `values` the networks that it lacks: those saved at `path`, and then new ones."""
    if path.exists():
        values.networks.update(FittedValues.load(path).networks)
    rounds = values.rules.rounds
    missing = [left for left in range(1, rounds) if left not in values.networks]
    seen = play(np.random.default_rng(seed)) if missing else {}
    for left in missing:
        values.networks[left], error = fit_one(seen[left], np.random.default_rng([seed, left]))
        values.save(path)
        report(left / (rounds - 1), f"{path.stem}: round {rounds - left + 1}, error {error:.4f}")


def _solved(positions: Positions, start: FittedValues, solver: search.Solver) -> Floats:
    """Exact values, except in the few large positions, which would take most of the time."""
    targets = backed_up(positions, start.sweep)
    small = positions.chips.max(axis=1) <= _MOST_CHIPS_SOLVED
    small &= search.size(positions) <= _MOST_SIZE_SOLVED
    if small.any():
        targets[small] = backed_up(positions[small], solver)
    return targets

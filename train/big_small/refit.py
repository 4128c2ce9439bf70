"""Fits finished values again: on deeper exact values, and on positions nearer to best play."""

import hashlib
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.network import Network
from cardhall.agents.big_small.solver.positions import Positions, values_of
from cardhall.agents.big_small.solver.rounds import backed_up
from cardhall.envs.big_small import Rules
from cardhall.envs.core.arrays import Floats
from cardhall.support.progress import Report
from cardhall.train.big_small.fit import FitSettings, affordable_exact_rounds, fit_round, games_for
from cardhall.train.big_small.regression import Descent
from cardhall.train.big_small.sampling import visited
from cardhall.train.settings_file import claimed

_EFFORT = 1.5  # of a first fit's
_SOLVED_SHARE = 0.25  # of that effort, for the network whose every example is solved
_DESCENT = Descent(rate=8e-3, large_error=0.04)
_MOST_NOISE = 0.35
_DECIDED = 0.99
_MOST_CHIPS_SOLVED = 50
_MOST_SIZE_SOLVED = 2e9
_TABLE_BYTES = 4_000_000_000


def deeper_exact_rounds(rules: Rules) -> int:
    """Where dealer cards are left over, even one round more is too slow."""
    return affordable_exact_rounds(rules) + 2 * (rules.rounds == 2 * rules.dealer_cards)


def refit(
    start: FittedValues,
    settings: FitSettings,
    folder: Path,
    report: Report = lambda done, note: None,
) -> FittedValues:
    """Fit the networks before the exact rounds. `folder` serves as it does for `fit`."""
    rules, effort = settings.rules, settings.effort * _EFFORT
    first = settings.exact_rounds + 1
    path = folder / "values.safetensors"
    networks = {left: start.network(left) for left in range(1, rules.rounds)}
    weights = b"".join(layer.tobytes() for each in networks.values() for layer in each.layers)
    with claimed(folder, asdict(settings) | {"start": hashlib.sha256(weights).hexdigest()}):
        kept = {left: each for left, each in networks.items() if left < first}
        values = FittedValues.load(path) if path.exists() else FittedValues(rules, kept)
        missing = [left for left in range(first, rules.rounds) if left not in values.networks]
        if not missing:
            return values
        players = Champion(1, start), Champion(1, start)
        rng = np.random.default_rng(settings.seed)
        seen = visited(rules, players, games_for(effort), rng, _MOST_NOISE)
        for left in missing:
            rng = np.random.default_rng([settings.seed, left])
            if left > first:
                targets_of = partial(backed_up, sweep=values.network(left - 1).sweep)
            else:
                targets_of = partial(_solved, start=start, solver=search.Solver(_TABLE_BYTES))
            own = effort * (1 if left > first else _SOLVED_SHARE)
            undecided = _undecided(seen[left], networks[left])
            values.networks[left], error = fit_round(
                networks[left], undecided, targets_of, own, _DESCENT, rng
            )
            values.save(path)
            report(left / (rules.rounds - 1), f"round {rules.rounds - left + 1}, error {error:.4f}")
        return values


def _undecided(seen: Positions, network: Network) -> Positions:
    """Their neighbours include enough positions that are decided."""
    undecided = abs(values_of(seen, network.sweep)) < _DECIDED
    return seen[undecided] if undecided.any() else seen


def _solved(positions: Positions, start: FittedValues, solver: search.Solver) -> Floats:
    """Exact values, except in the few large positions, which would take most of the time."""
    targets = backed_up(positions, partial(start.sweep, exact_rounds=0))
    small = positions.chips.max(axis=1) <= _MOST_CHIPS_SOLVED
    small &= search.size(positions) <= _MOST_SIZE_SOLVED
    if small.any():
        targets[small] = backed_up(positions[small], solver)
    return targets

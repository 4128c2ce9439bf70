"""Several training runs of one method, and intervals that cover their seeds and the deals."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cardhall.agents.foreign.programs import is_program
from cardhall.agents.loading import label
from cardhall.envs.core.arrays import Floats
from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.train.arena.results import Score
from cardhall.train.arena.tally import Tally
from cardhall.train.report.estimate import Estimate

MAX_RUNS = 256


class Runs:
    """The runs of one method, scored as one. Each is an agent, or a pattern of run folders."""

    def __init__(self, *runs: Any, name: str | None = None) -> None:
        listed = [
            each for run in runs for each in (run if isinstance(run, list | tuple) else [run])
        ]
        self.name = name or " ".join(map(label, listed))
        self.agents = [agent for each in listed for agent in _matching(each)]
        if not 2 <= len(self.agents) <= MAX_RUNS:
            raise InputError(
                f"an interval over runs needs 2 to {MAX_RUNS} of them, "
                f"and {self.name[:200]!r} gives {len(self.agents)}"
            )
        paths = [os.path.realpath(each) for each in self.agents if _exists(each)]
        if len(set(paths)) < len(paths):
            raise InputError(f"{max(paths, key=paths.count)} is among the runs twice")


def is_pattern(agent: Any) -> bool:
    is_path = isinstance(agent, str | os.PathLike) and not is_program(agent)
    return is_path and not _exists(agent) and glob.has_magic(str(agent))


def _exists(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike) and os.path.exists(user_path(agent))  # noqa: PTH110


def _matching(run: Any) -> list[Any]:
    if not is_pattern(run):
        return [run]
    pattern, attribute = str(run), ""
    if ".py:" in pattern:
        pattern, _, attribute = pattern.rpartition(":")
    found = sorted(glob.glob(str(user_path(pattern))))  # noqa: PTH207 (it may be absolute)
    if attribute:
        found = [f"{path}:{attribute}" for path in found]
    else:  # a log or a picture beside the folders is no run
        found = [path for path in found if Path(path).is_dir() or path.endswith(".safetensors")]
    if not found:
        raise InputError(f"no run matches {str(run)[:200]!r}")
    return found


def method_score(tally: Tally, pairings: Sequence[int], name: str, against: str) -> Score:
    """The mean of the runs in these pairings."""
    names = [tally.match.names[tally.match.pairings[each][0]] for each in pairings]
    runs = tuple(
        tally.score([each], run, against) for each, run in zip(pairings, names, strict=True)
    )
    pooled = tally.score(pairings, name, against)

    def widened(estimate: Estimate, by_run: list[Estimate]) -> Estimate:
        variances = np.square([each.stderr for each in by_run])
        return _over_runs(
            estimate, [(np.array([each.mean for each in by_run]), variances, estimate.stderr**2)]
        )

    details = {
        key: widened(each, [run.details[key] for run in runs])
        for key, each in pooled.details.items()
        if all(key in run.details for run in runs)
    }
    payoff = widened(pooled.payoff, [run.payoff for run in runs])
    wins = widened(pooled.wins, [run.wins for run in runs])
    return replace(pooled, payoff=payoff, wins=wins, details=details, runs=runs)


def difference(tally: Tally, first: Sequence[int], second: Sequence[int]) -> Estimate:
    """Between two methods' mean payoffs. A method of one pairing is a fixed agent."""
    units = np.eye(len(tally.match.pairings))
    shares = [units[list(side)].mean(axis=0) for side in (first, second)]
    methods = []
    for side, weights in zip((first, second), shares, strict=True):
        if len(side) > 1:
            means, stderrs = np.array(
                [(e.mean, e.stderr) for e in map(tally.payoff, units[list(side)])]
            ).T
            methods.append((means, stderrs**2, tally.payoff(weights).stderr ** 2))
    over_deals = tally.payoff(shares[0] - shares[1])
    return _over_runs(over_deals, methods) if methods else over_deals


def _over_runs(over_deals: Estimate, methods: list[tuple[Floats, Floats, float]]) -> Estimate:
    """Runs and deals are crossed random effects: a payoff is the run's, the deal's, and the rest.

    A method gives its runs' means, their variances over deals, and that of their mean. The spread
    of its runs already holds the part of the deals' noise that they do not share, so only the rest
    of that noise is added. The degrees of freedom are Satterthwaite's.
    """
    shared = over_deals.stderr**2
    parts = []  # variances, each with its degrees of freedom
    for means, variances, variance_of_mean in methods:
        runs = len(means)
        unshared = max(variances.mean() - variance_of_mean, 0) / (runs - 1)
        shared -= unshared
        parts.append((max(means.var(ddof=1) / runs, unshared), runs - 1))
    parts.append((max(shared, 0), over_deals.deals - 1))
    variance = sum(part for part, _ in parts)
    if not variance:
        return over_deals
    freedom = variance**2 / sum(part**2 / own for part, own in parts)
    return replace(over_deals, stderr=float(variance**0.5), degrees_of_freedom=float(freedom))

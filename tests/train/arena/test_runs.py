import shutil

import numpy as np
import pytest
from scipy import stats

from cardhall import InputError
from cardhall.envs import big2
from cardhall.train import arena
from cardhall.train.arena.duplicate import Match, TaskResult
from cardhall.train.arena.runs import difference, method_score
from cardhall.train.arena.tally import Tally
from tests.games import ROOT


def tally_of(payoffs):
    """From (runs, deals), with the same payoff in both seats."""
    runs, deals = payoffs.shape
    pairings, names = tuple((run, runs) for run in range(runs)), tuple(map(str, range(runs + 1)))
    tally = Tally(Match(big2.GAME, big2.Rules(2), pairings, 0, names), iter([range(deals)]))
    for run, seat in np.ndindex(runs, 2):
        statistics = {"payoff": payoffs[run], "win": payoffs[run] > 0}
        tally.add(TaskResult(np.arange(deals), run, seat, statistics, None, []))
    return tally


@pytest.mark.parametrize(("of_runs", "of_deals"), [(1, 0), (0.3, 3), (0, 3)])
def test_intervals_cover_a_methods_mean_whether_seeds_or_deals_matter_more(of_runs, of_deals):
    rng, scores, gaps = np.random.default_rng(0), [], []
    for _ in range(200):
        shared = np.repeat(rng.normal(0, of_deals, (2, 50)), 5, axis=0)  # by method
        tally = tally_of(rng.normal(0, of_runs, (10, 1)) + shared + rng.normal(size=(10, 50)))
        scores.append(method_score(tally, range(5), "method", "").payoff)
        gaps.append(difference(tally, range(5), range(5, 10)))
    for estimates in (scores, gaps):
        assert 182 <= sum(abs(each.mean) <= each.margin for each in estimates) <= 198


def test_without_luck_in_the_deals_the_intervals_are_students_and_welchs():
    means = np.array([1.0, 2.5, 2.0, 0.1, 0.9, -3.0, 1.2])
    tally = tally_of(np.repeat(means[:, None], 4, axis=1))
    student = stats.ttest_1samp(means[:3], 0).confidence_interval()
    welch = stats.ttest_ind(means[:3], means[3:], equal_var=False).confidence_interval()
    assert method_score(tally, range(3), "", "").interval == pytest.approx(student)
    assert difference(tally, range(3), range(3, 7)).interval == pytest.approx(welch)


def test_each_run_plays_the_deals_that_it_would_alone():
    pair = arena.compare("big2", arena.Runs("greedy", "random"), "lowest", "lowest", 80)
    alone = tuple(arena.evaluate("big2", name, "lowest", 80) for name in ("greedy", "random"))
    assert pair.agent.runs == alone
    assert pair.agent.mean == pytest.approx(np.mean([each.mean for each in alone]))
    assert pair.difference.margin > 5 * max(each.payoff.margin for each in alone)


def test_a_pattern_finds_run_folders_and_nothing_else(tmp_path):
    for name in ("ppo-2", "ppo-1"):
        shutil.copytree(ROOT / "tests/formats/big2-run-1", tmp_path / name)
    (tmp_path / "ppo-1.log").touch()
    assert arena.Runs(tmp_path / "ppo-*").agents == [str(tmp_path / f"ppo-{n}") for n in (1, 2)]
    for runs, cause in [
        ([tmp_path / "dqn-*"], "no run matches"),
        ([tmp_path / "*-1"], "needs 2 to 256"),
        ([tmp_path / "ppo-*", tmp_path / "ppo-1"], "twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            arena.Runs(*runs)

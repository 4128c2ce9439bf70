import io
import pickle
import re

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image
from scipy import stats

from cardhall.train import arena


def test_independent_samples_get_students_interval():
    samples = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(samples, 0).confidence_interval()
    assert arena.Estimate.of(samples, np.arange(12)).interval == pytest.approx(expected)


def test_repeats_within_a_deal_do_not_narrow_an_interval():
    samples, deals = np.random.default_rng(0).normal(size=12), 7 * np.arange(12)
    repeated = arena.Estimate.of(samples.repeat(5), deals.repeat(5))
    assert repeated.interval == pytest.approx(arena.Estimate.of(samples, deals).interval)


def test_a_narrow_interval_is_not_rounded_away():
    assert arena.Estimate(0.0021, 0.0002, 10**6).as_percent() == "0.21% ± 0.04%"


def test_every_result_shows_as_a_table_with_its_games_and_intervals():
    pair = arena.compare("big2", "greedy", "lowest", "random", 40)
    field = arena.tournament("big-small", ["counter", "random"], 40)
    tracks = arena.benchmark("big-small", "random", games=40)
    for result, figure in [
        (pair.agent, pair.agent.payoff),
        (pair, pair.difference),
        (field, field.score("random", "counter").payoff),
        (pickle.loads(pickle.dumps(tracks)), tracks["kelly"].payoff),
    ]:
        shown = DisplayFormatter().format(result)[0]
        assert f"<td>{figure}</td>" in shown["text/html"]
        assert all(part in shown["text/plain"] for part in (str(figure), " 40 ", "95%"))


def test_a_plot_has_each_score_and_its_interval_and_shows_without_pyplot():
    score = arena.evaluate("big2", "greedy", "lowest", 40)
    figure = arena.Scores("$ {", {"mine": score}).plot()
    (axes,) = figure.axes
    assert axes.patches[0].get_width() == score.mean
    assert axes.collections[0].get_segments()[0][:, 0] == pytest.approx(score.interval)
    assert "40 games" in figure.get_supxlabel()
    assert Image.open(io.BytesIO(DisplayFormatter().format(figure)[0]["image/png"])).width == 910


@pytest.mark.parametrize("against", ["random", "counter"])
def test_a_few_games_give_an_interval_that_is_neither_empty_nor_impossible(against):
    for seed in range(8):
        score = arena.evaluate("big-small", "kelly", against, 4, seed)
        for estimate, lowest in ((score.payoff, -1), (score.wins, 0)):
            low, high = estimate.interval
            assert lowest <= low <= estimate.mean <= high <= 1
            assert high - low > 0.5
        assert "± 0.00" not in str(score.table())
        assert all(float(each) <= 50 for each in re.findall(r"± ([\d.]+)%", str(score.table())))


def test_deals_that_all_agree_get_the_exact_binomial_bound():
    estimate = arena.Estimate.of(np.ones(20, bool), np.arange(20))
    assert estimate.interval == pytest.approx(stats.binomtest(20, 20).proportion_ci())


def test_a_benchmark_prints_as_its_table():
    tracks = arena.benchmark("big-small", "random", games=4)
    assert str(tracks) == str(tracks.table())

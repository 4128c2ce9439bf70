import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Stages, values_of
from cardhall.agents.big_small.solver.stage_games import index_after, stage_games
from cardhall.agents.big_small.solver.strategies import Preference, equilibrium
from cardhall.envs.big_small import Engine, Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.fit import FitSettings, fit
from cardhall.train.big_small.regression import Examples, regress, rms_error
from cardhall.train.big_small.sampling import PAIRS, careless, doubting, neighbours, visited

TINY = Rules(dealer_cards=2, chips=1)


def test_even_a_brief_fit_with_no_exact_rounds_comes_close_to_equilibrium(tmp_path):
    values = fit(FitSettings(TINY, exact_rounds=0, effort=0.004), tmp_path)
    assert exploitability(Champion(0, values), TINY).mean < 0.1


def test_a_fit_that_was_cut_off_ends_as_if_it_never_was(tmp_path):
    settings, reports = FitSettings(TINY, exact_rounds=1, effort=0.0003), []

    def cut_off(done, note):
        reports.append(note)
        if len(reports) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(settings, tmp_path / "cut", cut_off)
    fit(settings, tmp_path / "cut", cut_off)
    fit(settings, tmp_path / "whole")
    assert len(reports) == 9
    cut, whole = (tmp_path / name / "values.safetensors" for name in ("cut", "whole"))
    assert cut.read_bytes() == whole.read_bytes()
    with pytest.raises(InputError, match="other settings"):
        fit(FitSettings(TINY, exact_rounds=0), tmp_path / "cut")


@pytest.mark.parametrize("version", [1, 3])
def test_training_and_play_compute_the_same_values(version):
    rng, network = np.random.default_rng(0), shipped_values(Rules(), version).networks[5]
    positions = neighbours(visited(Rules(), (careless, careless), 50, rng)[5], 100, rng)
    played = values_of(positions, network.sweep)
    assert rms_error(network, Examples.of(network, positions, played, PAIRS)) < 1e-4


def test_a_fit_goes_on_from_a_network_of_the_first_format():
    rng, start = np.random.default_rng(0), shipped_values(Rules()).networks[5]
    positions = neighbours(visited(Rules(), (careless, careless), 50, rng)[5], 100, rng)
    examples = Examples.of(start, positions, values_of(positions, start.sweep) / 2, PAIRS)
    assert rms_error(regress(start, examples, 5000, rng), examples) < rms_error(start, examples) / 2


def test_doubt_leads_to_other_good_moves_and_to_no_bad_ones():
    values, rng = shipped_values(Rules(), 2).sweep, np.random.default_rng(0)
    stages = Stages.seen_in(Engine(seed=3).view())
    games, view = stage_games(stages, values), stages.view(Rules(), BETTOR)
    cards = equilibrium(games, CONTESTER, Preference()).chances[0]
    bets = np.unique([doubting(values, view, rng) for _ in range(50)])
    worth = games.following[index_after(games, 0, np.arange(11), bets[:, None])] @ cards
    assert len(bets) > (equilibrium(games, BETTOR, Preference()).chances > 0).sum()
    assert np.ptp(worth) < 0.1

import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.positions import starts
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.fit import FitSettings, fit, refit
from cardhall.train.big_small.regression import Examples, new_network, rms_error
from cardhall.train.big_small.sampling import PAIRS, careless, neighbours, visited

TINY = Rules(dealer_cards=2, chips=1)
TWO_CHIPS = Rules(dealer_cards=2, chips=2)


def test_even_a_brief_fit_with_no_exact_rounds_comes_close_to_equilibrium(tmp_path):
    values = fit(FitSettings(TINY, exact_rounds=0, effort=0.05), tmp_path)
    assert exploitability(Champion(0, values), TINY).mean < 0.1


def test_a_fit_that_was_cut_off_ends_as_if_it_never_was(tmp_path):
    settings, reports = FitSettings(TINY, exact_rounds=1, effort=0.003), []

    def cut_off(done, note):
        reports.append(note)
        if len(reports) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(settings, tmp_path / "cut", cut_off)
    fit(settings, tmp_path / "cut", cut_off)
    fit(settings, tmp_path / "whole")
    assert len(reports) == 6
    cut, whole = (tmp_path / name / "values.safetensors" for name in ("cut", "whole"))
    assert cut.read_bytes() == whole.read_bytes()
    with pytest.raises(InputError, match="other settings"):
        fit(FitSettings(TINY, exact_rounds=0), tmp_path / "cut")


def test_training_and_play_compute_the_same_values():
    rng, network = np.random.default_rng(0), shipped_values(Rules()).networks[5]
    positions = neighbours(visited(Rules(), (careless, careless), 50, rng)[5], 100, rng)
    tops = positions.chips[:, 0]
    played = network.sweep(positions)[starts(tops + 1) + tops]
    assert rms_error(network, Examples.of(positions, played, PAIRS)) < 1e-4


def untrained(seed):
    rng = np.random.default_rng(seed)
    return FittedValues(TWO_CHIPS, {left: new_network(rng) for left in range(1, TWO_CHIPS.rounds)})


def test_a_refit_improves_the_networks_before_the_exact_rounds_and_keeps_the_others(tmp_path):
    start = untrained(0)
    values = refit(start, FitSettings(TWO_CHIPS, exact_rounds=1, effort=0.03), tmp_path)
    assert [values.networks[left] is start.networks[left] for left in (1, 2, 3)] == [1, 0, 0]
    before, after = (exploitability(Champion(1, each), TWO_CHIPS).mean for each in (start, values))
    assert after < before / 2


def test_a_refit_that_was_cut_off_ends_as_if_it_never_was(tmp_path):
    settings = FitSettings(TWO_CHIPS, exact_rounds=1, effort=0.002)

    def cut_off(done, note):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        refit(untrained(0), settings, tmp_path / "cut", cut_off)
    with pytest.raises(InputError, match="other settings"):
        refit(untrained(1), settings, tmp_path / "cut")
    for name in ("cut", "whole"):
        refit(untrained(0), settings, tmp_path / name)
    cut, whole = (tmp_path / name / "values.safetensors" for name in ("cut", "whole"))
    assert cut.read_bytes() == whole.read_bytes()


def test_unfinished_values_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="unfinished"):
        refit(FittedValues(TWO_CHIPS), FitSettings(TWO_CHIPS, exact_rounds=1), tmp_path / "out")
    assert not (tmp_path / "out").exists()

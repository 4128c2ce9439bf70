import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import starts
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.fit import FitSettings, fit
from cardhall.train.big_small.regression import Examples, typical_error
from cardhall.train.big_small.sampling import PAIRS, careless, neighbours, visited

TINY = Rules(dealer_cards=2, chips=1)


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
    assert typical_error(network, Examples.of(positions, played, PAIRS)) < 1e-4

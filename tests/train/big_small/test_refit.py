import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import FittedValues
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.fit import FitSettings
from cardhall.train.big_small.refit import refit
from cardhall.train.big_small.regression import new_network

TINY = Rules(dealer_cards=2, chips=2)


def untrained(seed):
    rng = np.random.default_rng(seed)
    return FittedValues(TINY, {left: new_network(rng) for left in range(1, TINY.rounds)})


def test_it_improves_the_networks_before_the_exact_rounds_and_keeps_the_others(tmp_path):
    start = untrained(0)
    values = refit(start, FitSettings(TINY, exact_rounds=1, effort=0.03), tmp_path)
    assert [values.networks[left] is start.networks[left] for left in (1, 2, 3)] == [1, 0, 0]
    before, after = (exploitability(Champion(1, each), TINY).mean for each in (start, values))
    assert after < before / 2


def test_a_refit_that_was_cut_off_ends_as_if_it_never_was(tmp_path):
    settings = FitSettings(TINY, exact_rounds=1, effort=0.002)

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
        refit(FittedValues(TINY), FitSettings(TINY, exact_rounds=1), tmp_path / "out")
    assert not (tmp_path / "out").exists()

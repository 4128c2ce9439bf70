from pathlib import Path

import numpy as np
import pytest

from cardhall.agents.big_small.solver import FittedValues, fitted
from cardhall.agents.big_small.solver.exact import exact_sweep
from cardhall.agents.big_small.solver.network import Network
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.sampling import careless, visited


def test_the_shipped_values_fit_in_five_megabytes():
    files = list(Path(fitted.__file__).parent.glob("*.safetensors"))
    assert {file.stem for file in files} == set(fitted.SHIPPED)
    assert sum(file.stat().st_size for file in files) <= 5_000_000


@pytest.mark.parametrize(("name", "left"), [("full", 3), ("full", 4), ("quick", 2)])
def test_the_shipped_values_are_close_to_the_exact_ones(name, left):
    rules = fitted.SHIPPED[name]
    seen = visited(rules, (careless, careless), 12, np.random.default_rng(1))[left]
    errors = fitted.shipped_values(rules).sweep(seen, exact_rounds=0) - exact_sweep(seen)
    assert np.abs(errors).mean() < 0.04


def test_saving_changes_nothing(tmp_path):
    values = fitted.shipped_values(Rules(rounds=10))
    values.save(tmp_path / "copy.safetensors")
    copy = FittedValues.load(tmp_path / "copy.safetensors")
    assert copy.rules == values.rules
    np.testing.assert_equal(
        {left: each.layers for left, each in copy.networks.items()},
        {left: each.layers for left, each in values.networks.items()},
    )


def test_layers_of_the_wrong_shape_are_refused(tmp_path):
    layers = fitted.shipped_values(Rules()).networks[1].layers
    FittedValues(Rules(), {1: Network(layers[:-1])}).save(tmp_path / "cut.safetensors")
    with pytest.raises(InputError, match="wrong shape"):
        FittedValues.load(tmp_path / "cut.safetensors")


def test_layers_that_are_not_finite_are_refused(tmp_path):
    *layers, last = fitted.shipped_values(Rules()).networks[1].layers
    FittedValues(Rules(), {1: Network((*layers, last * np.nan))}).save(tmp_path / "nan.safetensors")
    with pytest.raises(InputError, match="not all finite"):
        FittedValues.load(tmp_path / "nan.safetensors")

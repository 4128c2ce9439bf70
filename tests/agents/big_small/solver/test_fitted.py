from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import FittedValues, fitted
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.sampling import careless, visited


def test_each_champions_values_fit_in_five_megabytes():
    folder = Path(fitted.__file__).parent
    sizes = {file.stem: file.stat().st_size for file in folder.glob("*.safetensors")}
    versions = [files.values() for files in fitted.SHIPPED_FILES.values()]
    assert set(sizes) == set().union(*versions)
    assert max(sum(sizes[name] for name in names) for names in versions) <= 5_000_000


def test_the_refitted_values_are_closer_to_the_exact_ones():
    players = Champion(1), Champion(1)
    seen = visited(Rules(), players, 60, np.random.default_rng(7), most_noise=0)[5]
    first, refitted = (
        np.abs(fitted.shipped_values(Rules(), each).sweep(seen, 0) - exact_values(seen)).mean()
        for each in (1, 2)
    )
    assert refitted < first


@pytest.mark.parametrize(("name", "left"), [("full", 3), ("full", 4), ("quick", 2)])
def test_the_shipped_values_are_close_to_the_exact_ones(name, left):
    rules = fitted.SHIPPED[name]
    seen = visited(rules, (careless, careless), 12, np.random.default_rng(1))[left]
    errors = fitted.shipped_values(rules).sweep(seen, exact_rounds=0) - exact_values(seen)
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
    network = fitted.shipped_values(Rules()).networks[1]
    FittedValues(Rules(), {1: replace(network, layers=network.layers[:-1])}).save(
        tmp_path / "cut.safetensors"
    )
    with pytest.raises(InputError, match="wrong shape"):
        FittedValues.load(tmp_path / "cut.safetensors")


def test_layers_that_are_not_finite_are_neither_saved_nor_loaded(tmp_path):
    network, path = fitted.shipped_values(Rules()).networks[1], tmp_path / "fit.safetensors"
    FittedValues(Rules(), {1: network}).save(path)
    with pytest.raises(InputError, match="the fit has diverged"):
        FittedValues(Rules(), {1: replace(network, layers=(network.layers[0] * np.nan,))}).save(
            path
        )
    FittedValues.load(path)
    arrays, header = read_tensors(path, "value function", 2)
    write_tensors(path, arrays | {"1.0": arrays["1.0"] * np.float16("nan")}, header)
    with pytest.raises(InputError, match="not all finite"):
        FittedValues.load(path)

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import FittedValues, fitted
from cardhall.agents.big_small.solver.network import GRID_CELLS, PATTERNS
from cardhall.agents.big_small.solver.positions import values_of
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError
from cardhall.train.big_small.sampling import careless, visited


def test_each_shipped_file_is_used_and_fits_in_five_megabytes():
    folder = Path(fitted.__file__).parent
    sizes = {file.stem: file.stat().st_size for file in folder.glob("*.safetensors")}
    assert set(sizes) == set().union(*(files.values() for files in fitted.SHIPPED_FILES.values()))
    assert max(sizes.values()) <= 5_000_000


def test_each_version_is_closer_to_the_exact_values_than_the_one_before():
    players = Champion(1), Champion(1)
    seen = visited(Rules(), players, 300, np.random.default_rng(7), most_noise=0)[5]
    seen = seen[seen.chips.max(axis=1) <= 40]
    exact = values_of(seen, exact_values)
    first, second, third = (
        np.abs(values_of(seen, fitted.shipped_values(Rules(), each).sweep) - exact).mean()
        for each in (1, 2, 3)
    )
    assert third < second < first


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize(("name", "left"), [("full", 3), ("full", 4), ("quick", 2)])
def test_the_shipped_values_are_close_to_the_exact_ones(name, left, version):
    rules = fitted.SHIPPED[name]
    seen = visited(rules, (careless, careless), 12, np.random.default_rng(1))[left]
    errors = fitted.shipped_values(rules, version).sweep(seen, exact_rounds=0) - exact_values(seen)
    assert np.abs(errors).mean() < 0.04


@pytest.mark.parametrize("version", [1, 3])
def test_saving_changes_nothing(version, tmp_path):
    values = fitted.shipped_values(Rules(rounds=10), version)
    values.save(tmp_path / "copy.safetensors")
    copy = FittedValues.load(tmp_path / "copy.safetensors")
    assert copy.rules == values.rules
    np.testing.assert_equal(
        {left: vars(each) for left, each in copy.networks.items()},
        {left: vars(each) for left, each in values.networks.items()},
    )


@pytest.mark.parametrize(
    "shape", [(GRID_CELLS, 0), (GRID_CELLS - 1, PATTERNS), (GRID_CELLS, 3), ()]
)
def test_patterns_of_the_wrong_shape_are_refused(shape, tmp_path):
    network = replace(fitted.shipped_values(Rules(), 3).networks[1], patterns=np.zeros(shape))
    FittedValues(Rules(), {1: network}).save(tmp_path / "cut.safetensors")
    with pytest.raises(InputError, match="wrong shape"):
        FittedValues.load(tmp_path / "cut.safetensors")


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

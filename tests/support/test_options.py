import json
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from cardhall import InputError
from cardhall.envs.big2 import Rules
from cardhall.support.options import build
from cardhall.train.runs.settings import SelfPlaySettings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"games": 0}, "games must be a whole number from 1 to 1,048,576, not 0"),
        ({"games": True}, "games must be a whole number"),
        ({"games": "8"}, "games must be a whole number"),
        ({"games": 8.5}, "games must be a whole number"),
        ({"checks": None}, "checks must be a whole number"),
        ({"steps": 10**400}, "steps must be a whole number"),
        ({"pool": float("nan")}, "pool must be a number from 0 to 1, not nan"),
        ({"core_minutes": float("inf")}, "core_minutes must be a number"),
        ({"minutes": 10**400}, "minutes must be a number"),
        ({"all_rules": 1}, "all_rules must be True or False, not 1"),
        ({"device": 0}, "device must be text, not 0"),
        ({"rules": ["bombs"]}, "rules must be a dict"),
        ({"check": 1}, "unknown option 'check'; did you mean 'checks'"),
    ],
)
def test_a_bad_setting_is_named_with_what_it_must_be(given, message):
    with pytest.raises(InputError, match=message):
        build(SelfPlaySettings, {"game": "big2"} | given)


def test_numpy_scalars_and_paths_become_values_that_json_stores():
    given = {"games": np.int32(8), "pool": np.float32(0.5), "all_rules": np.True_}
    stored = json.loads(
        json.dumps(asdict(SelfPlaySettings("big2", start=Path("é\udce9"), **given)))
    )
    assert stored.items() >= (given | {"start": "é\udce9"}).items()
    rules = Rules(np.int8(3), np.False_, np.str_("lowest"))
    assert repr(rules) == repr(Rules(3, False, "lowest"))


def test_replace_refuses_a_preset_that_it_cannot_apply():
    with pytest.raises(InputError, match="'taiwan' would have no effect"):
        replace(Rules(), preset="taiwan")
    taiwan = Rules(preset="taiwan")
    assert replace(taiwan, preset="taiwan", players=3) == Rules(preset="taiwan", players=3)
    assert build(Rules, {"preset": "taiwan"}, base=Rules()) == taiwan
    assert build(Rules, asdict(Rules()) | {"preset": "taiwan"}) == Rules()  # as a record may


def test_importing_cardhall_does_not_wait_for_pydantic():
    code = "import sys, cardhall.cli.train; sys.exit('pydantic' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

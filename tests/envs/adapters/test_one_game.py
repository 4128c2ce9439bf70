import io

import gymnasium
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image

from cardhall import InputError
from cardhall.envs import big2, big_small


def shown(value):
    """What a notebook would be sent."""
    return DisplayFormatter().format(value)[0]


@pytest.mark.parametrize(
    "make",
    [big2.env, big_small.env, lambda: gymnasium.make("cardhall/Big2-v0").unwrapped],
    ids=["big2", "big-small", "gymnasium"],
)
def test_an_env_draws_itself_once_it_is_reset(make, capsys):
    env = make()
    assert list(shown(env)) == ["text/plain"]
    with pytest.raises(InputError, match="call reset"):
        env.scene()
    env.reset(seed=0)
    assert Image.open(io.BytesIO(shown(env)["image/png"])).size == (880, 600)
    assert shown(env)["text/plain"] == str(env.scene())
    assert capsys.readouterr() == ("", "")


def test_a_scene_shows_only_what_its_seat_may_see():
    env = big2.env(players=2)
    env.reset(options={"position": {"hands": ["3D 4C", "KH KS"], "seat": 1}})

    def faces(**options):
        return [cards in str(env.scene(**options)) for cards in ("3♦ 4♣", "K♥ K♠")]

    assert (faces(), faces(seat=0), faces(reveal=True)) == ([0, 1], [1, 0], [1, 1])
    with pytest.raises(InputError, match="seat must be a whole number from 0 to 1"):
        env.scene(seat=2)
    env.step(env.text_to_action("KH KS"))
    assert "player_1 wins" in shown(env)["text/plain"]

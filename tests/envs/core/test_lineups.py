import gymnasium
import pytest

from cardhall import InputError
from cardhall.envs.core.players import as_list, one_for_each


@pytest.mark.parametrize(
    ("given", "seated"), [("ab", ["ab"] * 3), (["a"], ["a"] * 3), (("a", "b", "c"), list("abc"))]
)
def test_one_agent_fills_every_seat_and_a_list_fills_them_in_order(given, seated):
    assert one_for_each("against", as_list(given), 3) == seated


@pytest.mark.parametrize(
    ("count", "seats", "message"), [(0, 3, "one agent or 3, not 0"), (2, 1, "one agent, not 2")]
)
def test_any_other_number_is_refused(count, seats, message):
    with pytest.raises(InputError, match=message):
        one_for_each("against", ["a"] * count, seats)


def test_an_env_takes_a_list_of_one_as_the_arena_does():
    envs = (gymnasium.make("cardhall/Big2-v0", opponents=each) for each in ("greedy", ["greedy"]))
    alone, listed = (env.reset(seed=0, options={"leader": 1})[0] for env in envs)
    assert (alone == listed).all()

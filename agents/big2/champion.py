"""Big2's champion: a network fitted by self-play."""

from functools import cache
from pathlib import Path

from cardhall.agents.network import NetworkPolicy
from cardhall.agents.saved import load_policy
from cardhall.envs import big2


@cache
def champion() -> NetworkPolicy:
    return load_policy(big2.GAME, Path(__file__).with_name("champion.safetensors"))

"""Big2's champions: networks fitted by self-play."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from cardhall.agents.network import NetworkPolicy
from cardhall.agents.saved import load_policy
from cardhall.envs import big2


@cache
def champion_v1() -> NetworkPolicy:
    network = load_policy(big2.GAME, Path(__file__).with_name("champion.safetensors"))
    return replace(network, learned_rules=tuple(map(big2.Rules, (4, 3, 2))))


@cache
def champion_v2() -> NetworkPolicy:
    return load_policy(big2.GAME, Path(__file__).with_name("champion-v2.safetensors"))


@cache
def champion_v3() -> NetworkPolicy:
    return load_policy(big2.GAME, Path(__file__).with_name("champion-v3.safetensors"))

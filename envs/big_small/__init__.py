"""Big Small, the two-player betting duel."""

from typing import Any

from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.big_small.chance import Chance as _Chance
from cardhall.envs.big_small.encoding import Encoding
from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.notation import move_text, parse_move
from cardhall.envs.big_small.observation import fields
from cardhall.envs.big_small.position import Position
from cardhall.envs.big_small.recording import RECORDING as _RECORDING
from cardhall.envs.big_small.rules import (
    BIG,
    NO_CARD,
    QUICK_ROUNDS,
    SMALL,
    Rules,
    bet,
    side_of,
    stake_of,
)
from cardhall.envs.big_small.scene import scene as _scene
from cardhall.envs.big_small.turn import Turn
from cardhall.envs.big_small.view import View
from cardhall.envs.core.registry import Game, Suite, Track

__all__ = [
    "BIG",
    "GAME",
    "NO_CARD",
    "QUICK_ROUNDS",
    "SMALL",
    "Encoding",
    "Engine",
    "Position",
    "Rules",
    "Turn",
    "View",
    "bet",
    "env",
    "fields",
    "move_text",
    "parallel_env",
    "parse_move",
    "side_of",
    "stake_of",
]

_AGENTS = {
    "counter": ("baselines:counter", "High cards on low dealer cards; only bets that cannot lose."),
    "kelly-v1": ("baselines:kelly", "Cards as counter; stakes in proportion to its edge."),
    "bluffer-v1": ("baselines:bluffer", "Mixes high and low cards; bets as counter."),
    "shield-v1": ("baselines:shield", "Plays the equal card; goes all in when behind."),
    "expert-v1": ("expert:expert", "Mixes, reads the opponent, and stakes by the score."),
    "champion-v1": ("champion:Champion", "Close to equilibrium: solves a matrix game each round."),
    "champion-v2": ("champion:ChampionV2", "Closer still: solves the last rounds, looks ahead."),
    "champion-v3": ("champion:ChampionV3", "The closest: better values, and hedged mixes."),
}
_BENCHMARK = Suite(
    "v1",
    games=20_000,
    seed=1_809_012_384,
    tracks={
        "expert": Track("expert-v1"),
        "shield": Track("shield-v1"),
        "bluffer": Track("bluffer-v1"),
        "kelly": Track("kelly-v1"),
        "counter": Track("counter"),
        "random": Track("random"),
        "expert, quick": Track("expert-v1", {"rounds": 10}),
    },
)

GAME = Game(
    "big-small",
    Engine,
    Encoding,
    _scene,
    _RECORDING,
    agents={
        name: (f"cardhall.agents.big_small.{source}", description)
        for name, (source, description) in _AGENTS.items()
    },
    baselines=("random", "counter"),
    benchmarks=[_BENCHMARK],
    chance=_Chance,
    features="cardhall.agents.big_small.features:Features",
    advisor="cardhall.agents.big_small.advisor:ADVISOR",
    luck="cardhall.train.big_small.luck:Luck.under",
    position_reader="cardhall.cli.advise_big_small",
    solver="cardhall.cli.big_small_solver",
    lower_bound="cardhall.train.big_small.lower_bound:lower_bound",
)


def env(**options: Any) -> AECEnv:
    """A PettingZoo env. The options are the fields of `Rules` and `Encoding`, and `render_mode`."""
    return AECEnv(GAME, **options)


def parallel_env(**options: Any) -> ParallelEnv:
    """The same game under PettingZoo's parallel API, with the options of `env`."""
    return ParallelEnv(GAME, **options)

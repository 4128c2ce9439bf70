"""Big2, for two to four players."""

from typing import Any

from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.big2.chance import Chance as _Chance
from cardhall.envs.big2.encoding import Encoding
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.notation import cards_text, move_text, parse_cards, parse_move
from cardhall.envs.big2.observation import fields
from cardhall.envs.big2.position import Position
from cardhall.envs.big2.recording import RECORDING as _RECORDING
from cardhall.envs.big2.scene import scene as _scene
from cardhall.envs.big2.sets import PASS, Kind, Sets, all_sets
from cardhall.envs.big2.switches import CHOICES, PRESETS, Rules
from cardhall.envs.big2.turn import Turn
from cardhall.envs.big2.turn import summary as _summary
from cardhall.envs.big2.view import View, legal_moves
from cardhall.envs.core.registry import Game, Suite, Track

__all__ = [
    "GAME",
    "PASS",
    "Encoding",
    "Engine",
    "Kind",
    "Position",
    "Rules",
    "Sets",
    "Turn",
    "View",
    "all_sets",
    "cards_text",
    "env",
    "fields",
    "legal_moves",
    "move_text",
    "parallel_env",
    "parse_cards",
    "parse_move",
]

_AGENTS = {
    "lowest": ("baselines:lowest", "Leads its lowest single; follows with its weakest set."),
    "greedy": ("baselines:greedy", "Leads the weakest of its largest sets; follows as lowest."),
    "expert-v1": ("expert:expert", "Plans its hand, counts cards, runs out and blocks."),
    "champion-v1": ("champion:champion_v1", "A network that learned by self-play."),
    "champion-v2": ("champion:champion_v2", "A network that learned many rule sets by self-play."),
    "champion-v3": ("champion:champion_v3", "A stronger one, trained from scratch."),
    "search-v1": ("search:Search", "champion-v1 with look-ahead, in guesses at the hidden hands."),
    "search-v2": ("search:SearchV2", "champion-v2 with look-ahead, cut short by its critic."),
    "search-v3": ("search:SearchV3", "champion-v3 with look-ahead, which reads the others' play."),
}
_BENCHMARK = Suite(
    "v1",
    games=24_000,
    seed=2_052_018_878,
    tracks={
        "expert": Track("expert-v1"),
        "greedy": Track("greedy"),
        "lowest": Track("lowest"),
        "random": Track("random"),
        "expert, 3 players": Track("expert-v1", {"players": 3}),
        "expert, 2 players": Track("expert-v1", {"players": 2}),
        "expert, winner paid": Track("expert-v1", {"payment": "winner"}),
        "random, winner paid": Track("random", {"payment": "winner"}),
    },
)
_PRESET_OPPONENTS = {"expert": "expert-v1", "greedy": "greedy", "random": "random"}
_PRESET_BENCHMARKS = [
    Suite(
        f"{preset}-v1",
        games=4_000,
        seed=1_316_472_905,
        tracks={name: Track(each, {"preset": preset}) for name, each in _PRESET_OPPONENTS.items()},
        preset=preset,
    )
    for preset in ("charlesworth", "patwa", "hong-kong", "taiwan")
]

GAME = Game(
    "big2",
    Engine,
    Encoding,
    _scene,
    _RECORDING,
    agents={
        name: (f"cardhall.agents.big2.{source}", description)
        for name, (source, description) in _AGENTS.items()
    },
    baselines=("lowest", "greedy"),
    variants=tuple({"players": players} for players in (4, 4, 4, 4, 3, 2)),
    benchmarks=[_BENCHMARK, *_PRESET_BENCHMARKS],
    rule_values=CHOICES | {"preset": tuple(PRESETS), "suits": ("DCHS", "CDHS")},
    rules_summary=_summary,
    why_doubled=Engine.why_doubled,
    chance=_Chance,
    features="cardhall.agents.big2.features:Features",
    advisor="cardhall.agents.big2.advisor:ADVISOR",
    position_reader="cardhall.cli.advise_big2",
)


def env(**options: Any) -> AECEnv:
    """A PettingZoo env. The options are the fields of `Rules` and `Encoding`, and `render_mode`."""
    return AECEnv(GAME, **options)


def parallel_env(**options: Any) -> ParallelEnv:
    """The same game under PettingZoo's parallel API, with the options of `env`."""
    return ParallelEnv(GAME, **options)

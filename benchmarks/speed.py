"""Decisions per second on one core, beside the peers and beside the bound."""

from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.timing import Tables, one_core, race, spread
from cardhall.envs import big2, big_small
from cardhall.train.report import plots

BATCHES = (64, 256, 1024, 4096, 16_384, 65_536)
PRESETS = ("charlesworth", "patwa", "hong-kong", "taiwan")
GAMES = {"Big2": big2.GAME, "Big Small": big_small.GAME}
CHART = Path(__file__).parent.parent / "docs" / "images" / "speed.png"
DOU_DIZHU, GOOFSPIEL = "OpenSpiel dou_dizhu", "OpenSpiel goofspiel, 13 cards"
RLCARD, VECTOR = "RLCard doudizhu", "Big2 vector env, 1,024 games"


def measure() -> Tables:
    with one_core():
        by_batch = {
            name: race({size: workloads.engine(game, size) for size in BATCHES}, rounds=7)
            for name, game in GAMES.items()
        }
        rates = _race_the_peers()
        bounds = [_bound_row(name, 1024, masks) for name in GAMES for masks in (False, True)]
        by_preset = race(
            {name: workloads.engine(big2.GAME, 1024, preset=name) for name in (None, *PRESETS)}
        )
    _draw(rates)
    batches = [
        {"engine": name}
        | {f"{size:,}": f"{1e9 / np.median(each):,.0f}" for size, each in sizes.items()}
        | {"65,536 against 4,096": spread(sizes[4096] / sizes[65_536])}
        for name, sizes in by_batch.items()
    ]
    presets = [{name: spread(by_preset[name] / by_preset[None]) for name in PRESETS}]
    return {"peers": _peer_rows(rates), "batches": batches, "bound": bounds, "presets": presets}


def _race_the_peers() -> dict[str, np.ndarray]:
    from benchmarks import peers  # after the core is fixed, so that JAX's threads stay on it

    return race(
        {
            "Big2 engine, 1,024 games": workloads.engine(big2.GAME, 1024),
            DOU_DIZHU: peers.open_spiel("dou_dizhu"),
            "Big2 engine, 64 games": workloads.engine(big2.GAME, 64),
            VECTOR: workloads.big2_vector(1024),
            RLCARD: peers.rlcard_doudizhu(),
            GOOFSPIEL: peers.open_spiel("goofspiel(num_cards=13)"),
            "Big Small engine, 1,024 games": workloads.engine(big_small.GAME, 1024),
            "Pgx leduc_holdem, 16,384 games": peers.pgx_leduc(16_384),
            "Big2 AEC env": workloads.aec(big2.env()),
            "Big Small AEC env": workloads.aec(big_small.env()),
            "Big2 Gymnasium env": workloads.big2_single(),
            **peers.pettingzoo_card_games(),
        },
        rounds=15,
        seconds=0.2,
    )


def _peer_rows(rates: dict[str, np.ndarray]) -> list[dict[str, str]]:
    def fastest(prefix: str) -> str:
        named = [name for name in rates if name.startswith(prefix)]
        return max(named, key=lambda name: np.median(rates[name]))

    pairs = [
        ("Big2 engine, 1,024", DOU_DIZHU),
        ("Big2 engine, 64", DOU_DIZHU),
        ("Big2 engine, 1,024", RLCARD),
        ("Big Small engine", GOOFSPIEL),
        ("Big Small engine", "Pgx"),
        (VECTOR, DOU_DIZHU),
        ("Big2 AEC", "PettingZoo"),
        ("Big Small AEC", "PettingZoo"),
        ("Big2 Gymnasium", "PettingZoo"),
    ]
    return [
        {
            "ours": ours,
            "decisions/s": _rounded(rates[ours]),
            "peer": peer,
            "its decisions/s": _rounded(rates[peer]),
            "ratio": spread(rates[ours] / rates[peer]),
        }
        for ours, peer in (map(fastest, pair) for pair in pairs)
    ]


def _bound_row(name: str, games: int, masks: bool) -> dict[str, str]:
    kinds = {"ours": workloads.engine, "bound": workloads.bound}
    rates = race({kind: make(GAMES[name], games, masks) for kind, make in kinds.items()}, rounds=5)
    return {
        "engine": f"{name}, {games:,} games",
        "writes": "observation and dense mask" if masks else "observation",
        "ns per decision": f"{1e9 / np.median(rates['ours']):,.0f}",
        "ns to fill the arrays": f"{1e9 / np.median(rates['bound']):,.0f}",
        "ratio": spread(rates["bound"] / rates["ours"]),
    }


def _rounded(rates: np.ndarray) -> str:
    return f"{float(f'{np.median(rates):.3g}'):,.0f}"


def _draw(rates: dict[str, np.ndarray]) -> None:
    names = sorted(rates, key=lambda name: np.median(rates[name]))
    figure, axes = plots.new_plot("Decisions per second on one core", 8, 4.6)
    colours = [plots.BLUE if name.startswith("Big") else "#a9b0b8" for name in names]
    bars = axes.barh(names, [np.median(rates[name]) for name in names], color=colours, log=True)
    axes.bar_label(bars, [_rounded(rates[name]) for name in names], padding=3)
    axes.set_xlim(1e3, 5 * np.median(rates[names[-1]]))
    axes.set_xlabel("logarithmic scale")
    figure.savefig(CHART)

"""Games to test on: stored cases, rule variants, and batches in mid-play."""

import json
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from cardhall.envs import big2, big_small
from cardhall.envs.big2.switches import CHOICES, PRESETS
from cardhall.envs.core.arrays import arrays_of

ROOT = Path(__file__).parent.parent
GAMES = [big2.GAME, big_small.GAME]
ANY_MOVE = [*big2.cards_text(2**52 - 1).split(), "pass"]

seeds = st.integers(0, 2**64 - 1)
big2_rules = st.builds(
    big2.Rules,
    players=st.integers(2, 4),
    assistant=st.booleans(),
    opening=st.sampled_from(["any", "lowest"]),
    payment=st.sampled_from(["pairwise", "pairwise", "winner"]),
    pass_locks=st.booleans(),
)
house_rules = st.builds(
    big2.Rules,
    players=st.integers(2, 4),
    suits=st.permutations("DCHS").map("".join),
    **{name: st.sampled_from(choices) for name, choices in CHOICES.items()},
) | st.builds(big2.Rules, players=st.integers(2, 4), preset=st.sampled_from(list(PRESETS)))


@st.composite
def big_small_rules(draw):
    dealer_cards = draw(st.integers(1, 9))
    rounds = draw(st.integers(1, 2 * dealer_cards))
    cards = draw(st.integers((rounds + 1) // 2, 11))
    return big_small.Rules(rounds, dealer_cards, cards, chips=draw(st.integers(1, 60)))


# (game, rules)
variants = st.one_of(
    st.tuples(st.just(big2.GAME), big2_rules | house_rules),
    st.tuples(st.just(big_small.GAME), st.just(big_small.Rules()) | big_small_rules()),
)


def cases(name):
    return [json.loads(line) for line in (ROOT / "tests/cases" / name).read_text().splitlines()]


def play_randomly(engine, turns=200, seed=0):
    """Plays up to `turns` moves in every game, and returns the engine."""
    rng = np.random.default_rng(seed)
    for _ in range(turns):
        if engine.done.all():
            break
        running = ~engine.done
        engine.step(engine.view(running).legal.sample(rng), running)
    return engine


def as_bytes(view):
    return {name: array.tobytes() for name, array in arrays_of(view).items()}


def snapshot(engine):
    """Equal for two engines only if their games stand the same."""
    views = [as_bytes(engine.view(seats=seat)) for seat in range(engine.rules.players)]
    return views, engine.seeds.tolist(), engine.seat.tolist(), engine.done.tolist()

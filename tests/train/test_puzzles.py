import json
from functools import cache

import numpy as np
import pytest

import cardhall
from cardhall.agents import move_values
from cardhall.envs import big2
from cardhall.train import arena, puzzles
from cardhall.train.puzzles import puzzle_reward
from examples import nim
from tests.games import ROOT

VARIANTS = {
    "big2": ("big2", {"guesses": 4}),
    "taiwan": ("big2", {"guesses": 4, "preset": "taiwan", "players": 2}),
    "big-small": ("big-small", {"rounds": 10}),
    "nim": ("nim", {"agent": "perfect"}),
}
each_variant = pytest.mark.parametrize("variant", VARIANTS)


@pytest.fixture(autouse=True)
def registered():
    cardhall.register_game(nim.GAME)


@cache
def rows_of(variant):
    game, options = VARIANTS[variant]
    return json.loads(
        json.dumps(list(puzzles.generate(game, 4 if game == "nim" else 30, **options)))
    )


def rewards(rows, completions):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return puzzle_reward(prompts=columns.pop("prompt"), completions=completions, **columns)


def view_of(row):
    position = json.loads(row["position"])
    game = cardhall.envs.core.registry.find_game(row["game"])
    engine = game.engine(1, game.rules(**position["rules"]))
    engine.reset(int(position["seed"]), {"moves": position["moves"]})
    return engine.view()


@each_variant
def test_a_puzzle_is_a_real_turn_in_which_the_choice_matters(variant):
    rows = rows_of(variant)
    assert len({row["prompt"] for row in rows}) == len(rows)
    for row in rows:
        turn, values = view_of(row).readable(), row["values"]
        assert (row["format"], row["prompt"], list(values)) == (1, turn.prompt(), turn.legal)
        assert np.ptp(list(values.values())) >= (0.999 if row["game"] == "big2" else 0.049)


@pytest.mark.parametrize("variant", ["taiwan", "big-small"])
def test_the_values_are_the_champions(variant):
    for row in rows_of(variant)[:5]:
        wanted = move_values(row["game"], view_of(row), guesses=4)
        assert list(row["values"].values()) == pytest.approx(wanted, abs=1e-3)


def test_another_agent_can_value_the_moves():
    for row in rows_of("nim"):
        winning = [move for move, value in row["values"].items() if value == 1]
        assert winning == [nim.perfect(view_of(row).readable())]
        assert row["against"] == "perfect"


def test_a_row_says_what_its_values_are():
    assert {(row["exact"], row["against"]) for row in rows_of("big2")} == {
        (False, cardhall.agents.loading.names("big2")["champion"])
    }
    rows = rows_of("big-small")
    assert {row["against"] for row in rows} == {"the mix of champion-v3"}
    rounds_left = [(row["exact"], view_of(row).readable().rounds_left) for row in rows]
    assert {exact for exact, left in rounds_left if left <= 2} == {True}
    assert {exact for exact, left in rounds_left if left >= 8} == {False}


def test_a_seed_fixes_the_puzzles_whatever_the_workers_and_the_count():
    options = {"agent": "greedy", "guesses": 4, "players": 2}
    alone = list(puzzles.generate("big2", 60, 7, **options))
    assert list(puzzles.generate("big2", 70, 7, workers=2, **options))[:60] == alone
    other = {row["prompt"] for row in puzzles.generate("big2", 60, 8, **options)}
    assert not other & {row["prompt"] for row in alone}


def test_the_arena_deals_other_cards_from_the_same_seed(tmp_path):
    arena.evaluate("big2", "lowest", "lowest", 400, 0, workers=1, record=tmp_path / "games.jsonl")
    records = cardhall.records.read(tmp_path / "games.jsonl")
    tested = {big2.parse_cards(hand) for record in records for hand in record.opening["hands"]}
    seeds = [int(json.loads(row["position"])["seed"]) for row in rows_of("big2")]
    assert len(tested) == 400
    assert not tested & set(big2.Engine(len(seeds), seed=seeds).hands().ravel().tolist())


def test_a_small_game_runs_out_of_puzzles():
    with pytest.raises(cardhall.InputError, match=r"gave only \d puzzles, not 50"):
        list(puzzles.generate("nim", 50, agent="perfect"))


@each_variant
def test_the_reward_is_the_moves_value_less_the_best_and_no_move_gets_less_than_any(variant):
    for row in rows_of(variant)[:6]:
        values = row["values"]
        replies = [f"<think>pass?</think>\nMove: {move.lower()}" for move in values]
        unread = ["", "I cannot tell.", "Move: 2S 3D 9H", "Move: big 99999", "<think>Move: pass"]
        scores = rewards([row] * (len(values) + len(unread)), [*replies, *unread])
        wanted = np.array(list(values.values())) - max(values.values())
        assert scores[: len(values)] == pytest.approx(wanted)
        assert max(scores[len(values) :]) < wanted.min()


def test_the_reward_takes_conversations_and_values_as_arrow_keeps_them():
    rows = rows_of("big2")
    replies = [f"Move: {list(row['values'])[-1]}" for row in rows]
    plain = rewards(rows, replies)
    every_move = dict.fromkeys(move for row in rows for move in row["values"])
    for stored in (lambda values: every_move | values, json.dumps):
        assert rewards([row | {"values": stored(row["values"])} for row in rows], replies) == plain
    for content in (str, lambda reply: [{"type": "text", "text": reply}]):
        tool = {"role": "tool", "content": "Move: pass"}
        chats = [[{"role": "assistant", "content": content(reply)}, tool] for reply in replies]
        assert rewards(rows, chats) == plain


@pytest.mark.parametrize(
    "form",
    [
        lambda reply: [reply],
        lambda reply: [{"type": "text", "text": reply}],
        lambda reply: {"role": "assistant", "content": reply},
    ],
)
def test_a_reply_in_parts_or_in_one_message_is_read_too(form):
    row = rows_of("big2")[0]
    assert rewards([row], [form(max(row["values"], key=row["values"].get))]) == [0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format version 2"),
        ({"position": "{"}, "is no puzzle's position"),
        ({"values": {"pass": 0.0}}, "not those of the legal moves"),
        ({"values": {}}, "not those of the legal moves"),
        ({"values": "{"}, "no puzzle's values"),
        ({"values": None}, "no puzzle's values"),
        ({"position": {}}, "is no puzzle's position"),
    ],
)
def test_the_reward_refuses_a_row_that_it_cannot_trust(change, message):
    with pytest.raises(cardhall.InputError, match=message):
        rewards([rows_of("big2")[0] | change], ["pass"])


@pytest.mark.parametrize("game", ["big2", "big-small"])
def test_stored_puzzles_still_reward_every_move(game):
    for line in (ROOT / f"tests/formats/{game}-puzzles-1.jsonl").read_text().splitlines():
        values = (row := json.loads(line))["values"]
        wanted = np.array(list(values.values())) - max(values.values())
        assert rewards([row] * len(values), list(values)) == pytest.approx(wanted)

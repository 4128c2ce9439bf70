import hashlib
from dataclasses import replace

import pytest

from cardhall import InputError
from cardhall.envs import big2, big_small
from cardhall.envs.big2.switches import CHOICES, PRESETS
from tests.chat import legal_in
from tests.games import GAMES, play_randomly

each_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)


@each_game
def test_equal_turns_hash_equally_and_others_seldom_do(game):
    view = play_randomly(game.engine(30, seed=0), turns=4).view()
    turns = [view.readable(row) for row in range(30)]
    numbers = {turn: number for number, turn in enumerate(turns)}
    assert [turns[numbers[view.readable(row)]] for row in range(30)] == turns
    assert len(set(map(hash, turns))) == len(numbers) > 20
    assert isinstance(turns[0].hand, list)


@each_game
def test_a_prompt_lists_the_legal_moves_and_is_the_same_whatever_is_hidden(game):
    view = play_randomly(game.engine(seed=1), turns=5).view()
    turn = view.readable()
    assert legal_in(turn.prompt()) == turn.legal
    for seed in range(3):
        assert game.engine.imagine(view, seed=seed).view().readable().prompt() == turn.prompt()


def test_every_rule_shows_in_the_prompt():
    changes = [{name: value} for name, values in CHOICES.items() for value in values]
    changes += [{"suits": "CDHS"}, {"players": 3}, *PRESETS.values()]
    turn, all_rules = big2.Engine(seed=0).view().readable(), {big2.Rules(**c) for c in changes}
    prompts = {
        replace(turn, rules=rules, cards_left=[13] * n, played=[[]] * n)
        .prompt()
        .split("Position")[0]
        for rules in all_rules
        for n in [rules.players]
    }
    assert len(prompts) == len(all_rules)
    turn = big_small.Engine(seed=0).view().readable()
    changes = [{}, {"rounds": 10}, {"chips": 5}, {"cards": 10}, {"dealer_cards": 8, "cards": 11}]
    prompts = {
        replace(turn, rules=big_small.Rules(**c)).prompt().split("Position")[0] for c in changes
    }
    assert len(prompts) == len(changes)


def test_a_prompt_tells_who_did_what():
    engine = big_small.Engine()
    decks = [[*range(1, 10)]] * 2
    engine.reset(options={"first": 0, "dealer": decks, "moves": [7, "big 3", 0, "big 2", 5]})
    prompt = engine.view().readable().prompt()
    assert "Round 3 of 18. You are the Bettor." in prompt
    assert "Round 1: dealer's card 1, the opponent played 7, you called big 3\n" in prompt
    assert "Round 2: dealer's card 1, you played 0, the opponent called big 2\n" in prompt
    assert "Chips: you 13, the opponent 14" in prompt


def test_a_large_stack_gets_its_calls_as_a_range():
    engine = big_small.Engine(chips=1000)
    engine.step([0])
    assert "big N, for any whole N from 0 to 1000" in engine.view().readable().prompt()


def test_the_wording_of_version_1_never_changes():
    engines = [big2.Engine(seed=0, preset=name) for name in (None, *PRESETS)]
    engines += [big2.Engine(seed=0, players=2), big_small.Engine(seed=0)]
    digest = hashlib.sha256()
    for engine in engines:
        for _ in range(6):
            digest.update(engine.view().readable().prompt(version=1).encode())
            engine.step([engine.view().legal[0][:3][-1]])
    assert digest.hexdigest()[:16] == "238916720e0ac407"
    with pytest.raises(InputError, match="version must be 1"):
        engines[0].view().readable().prompt(version=2)

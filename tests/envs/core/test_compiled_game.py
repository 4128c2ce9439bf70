"""The compiled loops give what the views give, and no altered array gets past a compiled loop."""

import copy
import pickle
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, agents
from cardhall.envs import Field, Layout, SelfPlayEnv, big2, big_small
from cardhall.envs.core.arrays import arrays_of
from cardhall.envs.core.players import EMPTY_SEAT, play_on
from cardhall.envs.core.stepper import MOVER, Stepper
from tests.games import GAMES, as_bytes, house_rules, play_randomly, seeds, snapshot, variants

every_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)


@given(variants, seeds, st.integers(0, 70), st.sampled_from([MOVER, 0, 1]))
def test_the_compiled_stepper_shows_what_its_views_do(variant, seed, turns, seat):
    game, rules = variant
    engine, games = play_randomly(game.engine(12, rules, seed=seed), turns), np.arange(1, 12)
    for encoding in game.encoding(rules).action_spaces():
        shown = []
        for stepper in (encoding.stepper(engine), Stepper(engine, encoding)):
            stepper.halted[::5] = True
            observations, masks = stepper.observe_with_masks(games, seat)
            actions = np.random.default_rng(seed).integers(-3, encoding.action_count + 3, size=11)
            actions[::2] = masks[::2].argmax(axis=1)
            shown.append((observations, masks, stepper.to_moves(games, actions)))
        assert all(map(np.array_equal, *shown))


@settings(max_examples=25, deadline=None)
@given(variants, seeds, st.booleans(), st.booleans(), st.data())
def test_a_compiled_step_plays_pays_and_deals_as_the_engine_does(variant, seed, skip, deal, data):
    (game, rules), rng = variant, np.random.default_rng(seed)
    options = {
        "reward": data.draw(st.sampled_from(["win", "payoff" if game is big2.GAME else "chips"])),
        "legal": data.draw(st.sampled_from(["mask", "padded"])),
    }
    envs = [
        SelfPlayEnv(game, 9, rules=rules, skip_forced=skip, auto_reset=deal, **options)
        for _ in range(2)
    ]
    envs[1]._stepper = Stepper(envs[1].engine, envs[1].encoding)
    turns = [env.reset(seed) for env in envs]
    for _ in range(80):
        actions = turns[0].sample(rng)
        turns = [env.step(actions) for env in envs]
        for name in (each.name for each in fields(turns[0]) if each.repr):
            assert np.array_equal(*(getattr(each, name) for each in turns))
    assert snapshot(envs[0].engine) == snapshot(envs[1].engine)


@given(variants, seeds, st.integers(0, 70))
def test_a_mask_holds_the_ids_of_the_legal_moves(variant, seed, turns):
    game, rules = variant
    view = play_randomly(game.engine(6, rules, seed=seed), turns).view()
    for encoding in game.encoding(rules).action_spaces():
        expected = np.zeros((6, encoding.action_count), np.int8)
        expected[view.legal.rows, encoding.to_actions(view[view.legal.rows], view.legal.moves)] = 1
        assert np.array_equal(encoding.mask(view), expected)


@every_game
def test_a_view_is_observed_as_its_fields_stand_however_they_were_set(game):
    engines = [play_randomly(game.engine(4, seed=seed), turns=3 + seed) for seed in range(2)]
    encoding, wanted = game.configure(), engines[1].view()
    written, assigned = engines[0].view(), engines[0].view()
    untouched = copy.copy(assigned)
    for name, array in arrays_of(engines[1].view()).items():
        getattr(written, name)[...] = array
        setattr(assigned, name, array)
    for view in (written, assigned, assigned[:], replace(assigned)):
        assert np.array_equal(encoding.observe(view), encoding.observe(wanted))
        assert np.array_equal(view.legal.moves, wanted.legal.moves)
    assert as_bytes(untouched) == as_bytes(engines[0].view())


def test_a_list_of_moves_grows_to_hold_long_stacks():
    engine = big_small.Engine(3, chips=1000, seed=0)
    engine.step([0] * 3)
    assert engine.view().legal.moves.tolist() == list(range(11, 11 + 2002)) * 3
    with pytest.raises(InputError, match="more actions"):
        big_small.Encoding(big_small.Rules(rounds=1), stakes="exact").mask(engine.view())


@given(house_rules, seeds)
def test_lowest_replies_in_one_call_as_it_does_turn_by_turn(rules, seed):
    lowest = agents.load("big2", "lowest")
    wrapped = agents.load("big2", lambda view, rng: lowest.choose(view))
    seating = np.zeros((8, rules.players), np.int64)
    seating[::2, 1] = EMPTY_SEAT
    engines = [big2.Engine(8, rules, seed=seed) for _ in range(2)]
    for engine, player in zip(engines, (lowest, wrapped), strict=True):
        play_on(engine, [player], seating, np.arange(7))
    assert snapshot(engines[0]) == snapshot(engines[1])


@every_game
def test_a_built_in_engine_refuses_a_subclass_whose_hooks_it_would_not_call(game):
    with pytest.raises(TypeError, match="cannot be subclassed"):
        type("Changed", (game.engine,), {})


@every_game
def test_an_altered_view_gives_an_answer_or_an_error(game):
    """Anything else is a crash, or with NUMBA_BOUNDSCHECK=1 an error that names no cause."""
    view, encoding = play_randomly(game.engine(6, seed=0), turns=3).view(), game.configure()
    uses = [
        lambda view: view.legal,
        encoding.observe,
        encoding.mask,
        lambda view: encoding.to_moves(view, np.full(6, encoding.action_count - 1)),
        lambda view: play_randomly(game.engine.imagine(view, seed=0)).outcome(),
    ]
    refused = 0
    for name, array in arrays_of(view).items():
        wild = [np.full_like(array, number) for number in (-7, 30_000)]
        for altered in (*wild, array[:2].copy()):
            for use in uses:
                try:
                    use(replace(view, **{name: altered}))
                except (ValueError, IndexError):
                    refused += 1
    assert refused > len(arrays_of(view))


@pytest.mark.parametrize(
    "arguments", [([7], [18_879]), ([7], [-2]), ([7, 7], [0]), ([7.5], [0]), ([7], [0], [1, 1])]
)
def test_bad_arrays_for_legal_moves_are_refused(arguments):
    with pytest.raises(InputError):
        big2.legal_moves(*map(np.array, arguments))


@every_game
def test_an_array_that_is_read_only_is_not_written(game):
    encoding = game.configure()
    out = np.zeros((1, encoding.layout.size), np.float32)
    out.flags.writeable = False
    with pytest.raises(InputError, match="writable"):
        encoding.observe(game.engine(seed=0).view(), out)


@given(variants, seeds, st.integers(0, 30))
def test_a_key_and_the_history_tell_apart_exactly_what_a_seat_can(variant, seed, turns):
    game, rules = variant
    alike = game.engine(40, rules, seed=[seed] * 40)  # one deal, so that many pasts coincide
    view = play_randomly(alike, turns % 5 if seed % 2 else turns).view(seats=0)
    observations = game.encoding(rules, history=True).observe(view)
    assert np.array_equal(
        observations[:, : game.encoding.layout.size], game.encoding(rules).observe(view)
    )
    known = [(str(view.readable(row)), bool(view.to_move[row])) for row in range(40)]
    keys, rows = [view.key(row) for row in range(40)], [row.tobytes() for row in observations]
    assert (
        len(set(known))
        == len(set(keys))
        == len(set(rows))
        == len({*zip(known, keys, rows, strict=True)})
    )


@every_game
def test_a_key_holds_nothing_hidden_and_needs_the_history(game):
    engine = play_randomly(game.engine(seed=0), turns=5)
    view = engine.view()
    worlds = game.engine.imagine(view[np.zeros(20, int)], seed=1).view()
    assert {worlds.key(row) for row in range(20)} == {view.key(0)}
    with pytest.raises(InputError, match="history=False"):
        engine.view(history=False).key(0)
    for rows in (20, None, np.arange(2)):
        with pytest.raises(InputError, match="row must be"):
            worlds.key(rows)


def test_the_history_lists_each_set_with_its_seat_and_the_passes_after_it():
    env = big2.env(players=3, history=True)
    position = {"hands": ["5D 9S", "6D KS", "7D AS"], "table": "4D"}
    env.reset(options={"position": position, "moves": ["pass", "6D", "pass", "pass"]})
    seen = env.encoding.layout(env.observe("player_1"))
    assert env.observation_space("player_1").contains(env.observe("player_1"))
    assert np.argwhere(seen.history_cards).tolist() == [[0, 4], [1, 12]]
    assert np.argwhere(seen.history_seats).tolist() == [[0, 1], [1, 0]]
    assert np.argwhere(seen.history_passes).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert big_small.Encoding(history=True).layout.size == 96 + 18 * 23


@every_game
def test_an_encoding_may_extend_a_built_in_one(game):
    @dataclass(frozen=True)
    class Longer(game.encoding):
        layout = Layout(*game.encoding.layout.fields, Field("seat", (1,), "The seat."))

        def _write(self, view, out):
            super()._write(view, out[:, :-1])
            out[:, -1] = view.seat

    view = game.engine(5, seed=0).view()
    expected = np.column_stack((game.configure().observe(view), view.seat))
    assert np.array_equal(Longer().observe(view), expected)
    stepper = Longer().stepper(game.engine(5, seed=0))
    assert np.array_equal(stepper.observe(np.arange(5)), expected)


@every_game
def test_an_engine_that_arrives_read_only_plays_on_a_copy(game):
    buffers = []
    sent = pickle.dumps(game.engine(3, seed=0), 5, buffer_callback=buffers.append)
    frozen = [bytes(each.raw()) for each in buffers]
    before = [bytearray(each) for each in frozen]
    assert play_randomly(pickle.loads(sent, buffers=frozen)).done.all()
    assert frozen == before


def test_compact_ids_are_translated_in_any_shape_that_fits_the_games():
    encoding, view = big2.Encoding(), big2.Engine(3, seed=0).view()
    assert encoding.to_actions(view, np.array([-1, 0, 9])).tolist() == [-1, 0, 9]
    assert encoding.to_moves(view, np.full((3, 1), 7)).tolist() == [[7]] * 3
    every = encoding.to_moves(view[0], np.arange(1470))
    assert set(view.legal[0]) <= set(every)
    with pytest.raises(InputError, match="need 2,185 actions"):
        encoding.mask(big2.Engine(fours=True).view())

"""What holds for the engine of every game."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall import IllegalMoveError, InputError
from cardhall.envs import NO_MOVE, big2, big_small
from cardhall.envs.core.arrays import arrays_of
from tests.games import GAMES, as_bytes, play_randomly, seeds, snapshot, variants

every_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
turns = st.integers(0, 12) | st.integers(0, 90)


@given(variants, seeds)
def test_payoffs_sum_to_zero_and_stay_within_the_worst_loss(variant, seed):
    game, rules = variant
    payoffs = play_randomly(game.engine(50, rules, seed=seed)).outcome().payoffs
    assert payoffs.shape == (50, rules.players)
    assert not payoffs.sum(axis=1).any()
    assert payoffs.min() >= game.encoding(rules).worst_reward


@given(variants, st.integers(0, 2**63))
def test_a_batch_plays_as_its_games_do_alone(variant, seed):
    game, rules = variant
    batch, encoding = game.engine(3, rules, seed=seed, auto_reset=True), game.encoding(rules)
    alone = [game.engine(1, rules, seed=seed + i, auto_reset=True) for i in range(3)]
    rng = np.random.default_rng(seed)
    for _ in range(90):
        view = batch.view()
        moves, observations = view.legal.sample(rng), encoding.observe(view)
        outcome, payoffs = batch.step(moves), []
        for i, engine in enumerate(alone):
            assert as_bytes(engine.view()) == as_bytes(view[i])
            assert (encoding.observe(engine.view()) == observations[i]).all()
            payoffs += engine.step(moves[i : i + 1]).payoffs.tolist()
        assert payoffs == outcome.payoffs.tolist()


@every_game
def test_a_large_batch_sees_what_small_ones_do(game):
    view, encoding = play_randomly(game.engine(5000, seed=0), turns=5).view(), game.configure()
    parts = [view[start : start + 50] for start in range(0, 5000, 50)]
    assert (encoding.observe(view) == np.vstack([encoding.observe(part) for part in parts])).all()
    assert (view.legal.moves == np.concatenate([part.legal.moves for part in parts])).all()


@given(variants, seeds, turns)
def test_the_mask_is_exactly_the_moves_that_the_engine_allows(variant, seed, turns):
    game, rules = variant
    engine = play_randomly(game.engine(1, rules, seed=seed), turns)
    view = engine.view()
    for encoding in game.encoding(rules).action_spaces():
        mask, actions = encoding.mask(view)[0], np.arange(encoding.action_count)
        repeated = np.zeros(len(actions), int)
        moves = encoding.to_moves(view[repeated], actions)
        assert (engine.allows(moves, repeated) == mask).all()
        assert (
            encoding.to_actions(view[repeated[mask == 1]], moves[mask == 1]) == actions[mask == 1]
        ).all()
        lossless = getattr(encoding, "stakes", "") != "ladder" or view.chips[0, 0] <= 32
        if lossless:
            assert sorted(moves[mask == 1]) == view.legal[0].tolist()


@given(variants, seeds, turns, st.integers(0, 3))
def test_what_a_seat_cannot_know_never_changes_its_view(variant, seed, turns, seat):
    game, rules = variant
    engine, seat = play_randomly(game.engine(20, rules, seed=seed), turns), seat % rules.players
    view, encoding = engine.view(seats=seat), game.encoding(rules)
    other = game.engine.imagine(view, seed=seed // 2).view(seats=seat)
    assert as_bytes(other) == as_bytes(view)
    assert (encoding.observe(other) == encoding.observe(view)).all()
    assert (encoding.mask(other) == encoding.mask(view)).all()


@every_game
def test_imagined_games_differ_in_their_hidden_cards(game):
    engine, encoding = play_randomly(game.engine(50, seed=0), turns=1), game.configure()
    imagined = game.engine.imagine(engine.view(), seed=100)
    assert (encoding.state(imagined) != encoding.state(engine)).any(axis=1).all()
    assert play_randomly(imagined).done.all()


@every_game
def test_a_view_shares_no_memory_with_the_engine(game):
    engine = play_randomly(game.engine(4, seed=0), turns=1)
    before = snapshot(engine)
    for array in arrays_of(engine.view()).values():
        assert array.base is None  # so nothing larger can be reached through it
        array[...] = 1
    assert snapshot(engine) == before


@every_game
def test_one_illegal_move_stops_the_whole_step(game):
    engine = game.engine(3, seed=0)
    before, moves = snapshot(engine), engine.view().legal.sample(np.random.default_rng(0))
    for bad in (-1, -64, 64, 10**6, 2**62):
        with pytest.raises(IllegalMoveError, match="game 2: ") as error:
            engine.step([*moves[:2], bad])
        assert error.value.game == 2
    assert snapshot(engine) == before


@every_game
@pytest.mark.parametrize(
    ("moves", "games", "cause"),
    [
        ([1], None, "one whole-number move for each of 3 games"),
        ([1.0, 1.0, 1.0], None, "whole-number"),
        ([1, 1], [0, 0], "names a game twice"),
        ([1], [3], "from 0 to 2"),
        ([1], [-1], "from 0 to 2"),
    ],
)
def test_a_malformed_step_is_refused(game, moves, games, cause):
    with pytest.raises(InputError, match=cause):
        game.engine(3).step(moves, games)


@every_game
def test_a_finished_game_has_no_moves(game):
    engine = play_randomly(game.engine(2, seed=0))
    engine.reset(games=[1])
    assert engine.view().legal.sample(np.random.default_rng(0))[0] == NO_MOVE
    assert engine.view().legal.counts[1] > 0
    with pytest.raises(IllegalMoveError, match="the game is over"):
        engine.step([1], [0])


@every_game
def test_copies_play_on_without_touching_the_original(game):
    engine = play_randomly(game.engine(4, seed=0), turns=1)
    before, copies = snapshot(engine), engine.copy([2, 2, 0])
    assert as_bytes(copies.view()) == as_bytes(engine.view([2, 2, 0]))
    play_randomly(copies)
    assert snapshot(engine) == before


@every_game
def test_each_game_can_have_a_seed_of_its_own(game):
    chosen = game.engine(2, seed=[9, 4])
    assert snapshot(chosen) == snapshot(game.engine(10, seed=0).copy([9, 4]))


def test_a_seed_always_gives_this_deal():
    assert (
        big2.cards_text(big2.Engine(seed=0).hands()[0, 0])
        == "4C 5S 6D 7S 9H TC TS JD QH QS AS 2D 2S"
    )
    assert big_small.Engine(seed=0).decks()[0].tolist() == [
        [7, 2, 4, 1, 3, 9, 8, 6, 0],
        [9, 8, 1, 6, 5, 2, 7, 3, 4],
    ]


@every_game
def test_a_batch_too_large_for_memory_is_refused_with_its_size(game):
    with pytest.raises(InputError, match=r"10,000,000,000 games needs [\d,.]+ GB"):
        game.engine(10**10)


def test_a_game_of_big2_takes_under_four_kilobytes():
    assert big2.Engine(100).nbytes / 100 < 4096


@every_game
def test_a_buffer_of_the_wrong_kind_is_refused(game):
    encoding = game.configure()
    with pytest.raises(InputError, match="contiguous float32"):
        encoding.observe(game.engine(2).view(), out=np.zeros((2, encoding.layout.size)))


@every_game
def test_a_view_without_history_observes_the_same_and_says_what_it_lacks(game):
    engine, encoding = play_randomly(game.engine(5, seed=0), turns=3), game.configure()
    brief = engine.view(history=False)
    assert (encoding.observe(brief) == encoding.observe(engine.view())).all()
    with pytest.raises(InputError, match="history=False"):
        brief.readable()


def test_a_score_that_is_no_number_is_refused():
    legal = big2.Engine(2, seed=0).view().legal
    with pytest.raises(InputError, match="no NaN"):
        legal.best(np.where(legal.rows == 0, np.nan, 1))

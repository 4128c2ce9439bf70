from dataclasses import replace

import numpy as np
import pytest

from cardhall import InputError, agents
from cardhall.agents import play_outs
from cardhall.agents.play_outs import Critic, Guesses, Prices, play_out, price_moves
from cardhall.envs import big2
from cardhall.envs.core.players import play_on
from tests.games import GAMES, play_randomly

champion = agents.load("big2", "champion-v2")
CRITIC = Critic(big2.GAME, champion.policy)


def running(engine):
    return engine.copy(~engine.done)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_a_play_out_is_the_movers_payoff_and_leaves_the_games_alone(game, monkeypatch):
    monkeypatch.setattr(play_outs, "_GAMES_AT_ONCE", 4)
    player = agents.load(game, lambda view, rng: view.legal.best(view.legal.moves))
    engine = running(play_randomly(game.engine(5, seed=0), 3))
    view, games = engine.view(), np.arange(len(engine)).repeat(2)
    moves = view[games].legal.sample(np.random.default_rng(0))
    payoffs = play_out(engine, games, moves, player)
    assert [engine.view().key(row) for row in games] == [view.key(row) for row in games]
    for row, move, payoff in zip(games, moves, payoffs, strict=True):
        alone = engine.copy(row)
        alone.advance([move])
        play_on(alone, [player], np.zeros((1, engine.rules.players), int), np.arange(1))
        assert payoff == alone.outcome().payoffs[0, view.seat[row]]


@pytest.mark.parametrize(("players", "turns"), [(4, 0), (4, 5), (3, 0), (2, 2)])
def test_the_critic_values_the_first_choice_after_its_turns(players, turns):
    engine = running(play_randomly(big2.Engine(30, players=players, seed=0), 12 * players))
    moves, player = champion.choose(engine.view()), agents.load("big2", "greedy")
    games, critic = np.arange(len(engine)), replace(CRITIC, turns=turns)
    payoffs = play_out(engine, games, moves, player, critic)
    for row in games:
        alone, played = engine.copy(row), 0
        alone.advance([moves[row]])
        while not alone.done[0] and (played < turns or alone.view().legal.counts[0] == 1):
            alone.advance(player.choose(alone.view()))
            played += 1
        wanted = alone.outcome().payoffs if alone.done[0] else critic.values(alone, np.arange(1))
        assert payoffs[row] == pytest.approx(wanted[0, engine.seat[row]], abs=1e-3)
    assert 0 < np.mean(payoffs == payoffs.round()) < 1  # some games end, and some go on


def test_where_the_critic_is_unreliable_the_game_is_played_to_its_end():
    engine, player = big2.Engine(8, seed=0), agents.load("big2", "greedy")
    never = replace(CRITIC, unreliable=lambda view: np.ones(len(view), bool))
    arguments = engine, np.arange(8), player.choose(engine.view()), player
    assert play_out(*arguments, never).tolist() == play_out(*arguments).tolist()


def test_the_critic_foresees_each_seats_payoff():
    engine, games = big2.Engine(1000, seed=0), np.arange(1000)
    values = CRITIC.values(engine, games)
    play_on(engine, [champion], np.zeros((1000, 4), int), games)
    payoffs = engine.outcome().payoffs
    assert np.corrcoef(values.ravel(), payoffs.ravel())[0, 1] > 0.5
    assert np.polyfit(values.ravel(), payoffs.ravel(), 1)[0] == pytest.approx(1, abs=0.2)


def test_each_position_of_a_batch_is_priced_in_its_own_guesses():
    engine = big2.Engine(2, seed=0)
    hands = ["2S 3D", "4D", "5D", "6D"], ["9D 9C", "3D 4D 5C", "6D 7C", "8S"]
    engine.reset(options=[{"position": {"hands": each}} for each in hands])
    view = engine.view()
    prices = price_moves(Guesses.uniform(big2.GAME, view, 7), view.legal, champion)
    assert prices.payoffs.shape == (5, 7)
    assert (view.legal_texts(0)[1], view.legal_texts(1)[2]) == ("2S", "9D 9C")
    assert prices.values[[1, 4]].tolist() == [3, 6]
    assert not prices.errors[[1, 4]].any()


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_prices_do_not_rest_on_the_hidden_cards(game):
    view = running(play_randomly(game.engine(2, seed=0), 3)).view()
    first, second = (
        price_moves(Guesses.uniform(game, each, 3), each.legal, agents.load(game, "random", 0))
        for each in (view, game.engine.imagine(view, seed=9).view())
    )
    assert np.array_equal(first.payoffs, second.payoffs)


def test_a_value_is_a_weighted_mean_with_a_standard_error():
    prices = Prices(np.array([[0.0, 4], [2, 2]]), np.array([[0.75, 0.25]] * 2))
    assert prices.values.tolist() == [1, 2]
    assert prices.errors.tolist() == [[-0.75, 0.75], [0, 0]]


def test_a_game_without_imagine_has_no_guesses():
    with pytest.raises(InputError, match="has no `imagine`"):
        Guesses.uniform(replace(big2.GAME, engine=object), big2.Engine().view(), 1)

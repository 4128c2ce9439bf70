import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, agents
from cardhall.agents.big2.champion import champion
from cardhall.agents.big2.lookahead import _thinned, guess_hands, payoffs_after
from cardhall.agents.big2.search import Search, _Beliefs
from cardhall.envs import big2, bits
from cardhall.envs.big2.hidden import checked_hands
from tests.games import ROOT, play_randomly, seeds


def midgame(games, turns):
    """Games among champions, and the indices of those that are still going."""
    engine, agent = big2.Engine(games, seed=3), agents.load("big2", "champion")
    for _ in range(turns):
        engine.advance(agent.choose(engine.view(~engine.done)), ~engine.done)
    return engine, np.flatnonzero(~engine.done)


@settings(max_examples=8)
@given(
    seeds,
    st.integers(2, 4),
    st.integers(0, 25),
    st.sampled_from([{}, {"opening": "lowest"}, {"pass_locks": True}, {"payment": "winner"}]),
)
def test_search_plays_legally_under_any_rules(seed, players, turns, rules):
    engine = play_randomly(big2.Engine(4, players=players, seed=seed, **rules), turns)
    moves = agents.load("big2", Search(32), seed).choose(engine.view(~engine.done))
    assert engine.allows(moves, ~engine.done).all()


def test_a_seed_fixes_its_play_and_the_hidden_cards_do_not():
    engine, games = midgame(40, 24)
    view = engine.view(games)
    others = big2.Engine.imagine(view, seed=1).view()
    first, second = (agents.load("big2", Search(64), 5).choose(each) for each in (view, others))
    assert first.tolist() == second.tolist()


def test_guesses_fit_the_view_and_lie_nearer_the_real_hands_than_chance():
    engine, games = midgame(150, 28)
    view = engine.view(games)
    guessed = guess_hands(champion(), view, 16, np.random.default_rng(0))
    checked_hands(view[np.arange(len(view)).repeat(16)], guessed.hands.reshape(-1, 4))
    real = champion().features.secrets(engine, games)[:, None]
    right = np.vecdot(bits.count(guessed.hands & real)[..., 1:].sum(axis=2), guessed.weights)
    by_chance = (view.cards_left[:, 1:] ** 2).sum(axis=1) / bits.count(view.unseen)
    gain = right - by_chance
    assert gain.mean() > 4 * gain.std() / len(gain) ** 0.5


def test_thinning_keeps_the_weighted_mean():
    weights = np.tile(np.linspace(0.01, 1, 40) ** 3, (4000, 1))
    kept, thinned = _thinned(weights, 20, np.random.default_rng(0))
    assert all(len(set(row)) == 20 for row in kept[:50])
    wanted = np.average(np.arange(40), weights=weights[0])
    assert np.vecdot(kept, thinned).mean() == pytest.approx(wanted, abs=0.1)


def test_a_play_out_ends_in_the_real_payoff():
    engine = big2.Engine(seed=0)
    engine.reset(options={"position": {"hands": ["2S 3D", "4D", "5D", "6D"]}})
    view = engine.view()
    assert view.legal_texts() == ["3D", "2S"]
    payoffs = payoffs_after(champion(), view, view.legal, engine.hands()[:, None], turns=8)
    assert payoffs.tolist() == [[-3], [3]]


@pytest.mark.parametrize(("gain", "noise", "choice"), [(3, 1, 1), (3, 100, 0), (-3, 1, 0)])
def test_only_clear_evidence_overrules_the_champion(gain, noise, choice):
    beliefs, luck = _Beliefs(np.log([[0.95, 0.05]])), np.linspace(-50, 50, 64)
    payoffs = np.stack((luck, luck + gain + noise * (-1) ** np.arange(64)))
    beliefs.update(np.array([0]), np.ones((1, 2), bool), payoffs, np.full((1, 64), 1 / 64))
    assert beliefs.worth.argmax() == choice


def test_a_bad_budget_or_network_is_refused():
    with pytest.raises(InputError, match="play_outs must be"):
        Search(3)
    with pytest.raises(InputError, match="needs a network from self-play"):
        Search(network=agents.load("big2", ROOT / "tests/formats/big2-run-1").policy)

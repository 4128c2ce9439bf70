import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, agents
from cardhall.agents.big2.champion import champion_v1
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.agents.big2.search import Search, _Beliefs
from cardhall.agents.network import NetworkPolicy
from cardhall.envs import big2
from tests.agents.big2.test_guessing import midgame
from tests.games import ROOT, play_randomly, seeds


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


def test_a_play_out_ends_in_the_real_payoff():
    engine = big2.Engine(seed=0)
    engine.reset(options={"position": {"hands": ["2S 3D", "4D", "5D", "6D"]}})
    view = engine.view()
    assert view.legal_texts() == ["3D", "2S"]
    payoffs = payoffs_after(champion_v1(), view, view.legal, engine.hands()[:, None], turns=8)
    assert payoffs.tolist() == [[-3], [3]]


@pytest.mark.parametrize(("gain", "noise", "choice"), [(3, 1, 1), (3, 100, 0), (-3, 1, 0)])
def test_only_clear_evidence_overrules_the_champion(gain, noise, choice):
    beliefs, luck = _Beliefs(np.log([[0.95, 0.05]])), np.linspace(-50, 50, 64)
    payoffs = np.stack((luck, luck + gain + noise * (-1) ** np.arange(64)))
    beliefs.update(np.array([0]), np.ones((1, 2), bool), payoffs, np.full((1, 64), 1 / 64))
    assert beliefs.worth.argmax() == choice


class LowestFirst(NetworkPolicy):
    def scores(self, inputs):
        return np.where(inputs.options.moves == big2.PASS, -9, -inputs.options.moves / 100)


def test_search_wins_an_endgame_that_its_network_loses_and_needs_no_critic():
    weights = {name: array for name, array in champion_v1().weights.items() if "critic" not in name}
    network, engine = LowestFirst(weights, champion_v1().features), big2.Engine(seed=0)
    engine.reset(options={"position": {"hands": ["2S 3D", "4D", "5D", "6D"]}})
    view, policies = engine.view(), (network, Search(96, network))
    moves = [agents.load("big2", policy, 0).choose(view)[0] for policy in policies]
    assert [view.move_text(move) for move in moves] == ["3D", "2S"]


def test_a_bad_budget_or_network_is_refused():
    with pytest.raises(InputError, match="play_outs must be"):
        Search(3)
    with pytest.raises(InputError, match="needs a network from self-play"):
        Search(network=agents.load("big2", ROOT / "tests/formats/big2-run-1").policy)

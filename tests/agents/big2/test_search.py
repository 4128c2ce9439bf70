import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, agents
from cardhall.agents.big2.advisor import critic_of
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.replaying import replayed
from cardhall.agents.big2.search import Posterior, Prior, Search, SearchV2, SearchV3
from cardhall.agents.network import NetworkPolicy
from cardhall.envs import big2
from tests.agents.big2.test_features import any_rules
from tests.agents.big2.test_guessing import midgame
from tests.games import ROOT, play_randomly, seeds

PRIOR = Prior(slope=0.15, std=1.5)
SEARCHES = [Search, SearchV2, SearchV3]


@settings(max_examples=18)
@given(any_rules, seeds, st.integers(0, 25), st.sampled_from(SEARCHES))
def test_search_plays_legally_under_any_rules(rules, seed, turns, search):
    engine = play_randomly(big2.Engine(4, rules, seed=seed), turns)
    moves = agents.load("big2", search(32), seed).choose(engine.view(~engine.done))
    assert engine.allows(moves, ~engine.done).all()


@pytest.mark.parametrize("search", SEARCHES)
def test_a_seed_fixes_its_play_and_the_hidden_cards_do_not(search):
    engine, games = midgame(16, 32)
    view = engine.view(games)
    others = big2.Engine.imagine(view, seed=1).view()
    first, second = (agents.load("big2", search(288), 5).choose(each) for each in (view, others))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(("gain", "noise", "choice"), [(3, 1, 1), (3, 100, 0), (-3, 1, 0)])
def test_only_clear_evidence_overrules_the_champion(gain, noise, choice):
    posterior, luck = Posterior(np.log([[0.95, 0.05]]), PRIOR), np.linspace(-50, 50, 64)
    payoffs = np.stack((luck, luck + gain + noise * (-1) ** np.arange(64)))
    posterior.update(np.array([0]), np.ones((1, 2), bool), payoffs, np.full((1, 64), 1 / 64))
    assert posterior.mean.argmax() == choice


def measured(lead, luck=0, margin=0, doubt=0):
    """After guesses in which the second of two equally likely moves gains `lead` ± `luck`."""
    posterior = Posterior(np.log([[0.5, 0.5]]), PRIOR, margin)
    payoffs = np.stack((np.zeros(1000), lead + luck * (-1) ** np.arange(1000)))
    weights = np.full((1, 1000), 1 / 1000)
    posterior.update(np.array([0]), np.ones((1, 2), bool), payoffs, weights, doubt)
    return posterior


@pytest.mark.parametrize(("lead", "margin", "choice"), [(0.2, 0, 1), (0.2, 0.3, 0), (0.4, 0.3, 1)])
def test_another_move_must_lead_by_the_margin(lead, margin, choice):
    assert measured(lead, margin=margin).scores.argmax() == choice


@pytest.mark.parametrize(
    ("luck", "doubt", "is_open"), [(5, 0, False), (5, 0.4, True), (0, 0.4, False)]
)
def test_doubted_guesses_settle_only_what_the_hidden_cards_cannot_change(luck, doubt, is_open):
    assert measured(-1, luck, doubt=doubt).contenders().all() == is_open


def test_a_move_that_cannot_make_up_the_margin_drops_out():
    assert measured(0).contenders().all()
    assert measured(0, margin=0.3).contenders().tolist() == [[True, False]]


def test_with_a_huge_margin_it_plays_as_its_network():
    class Loyal(Search):
        _margin = 1000

    engine, games = midgame(40, 28)
    view, policies = engine.view(games), (champion_v1(), Loyal(96), Search(96))
    own, loyal, free = (agents.load("big2", each, 0).choose(view).tolist() for each in policies)
    assert own == loyal != free


@pytest.mark.parametrize(
    ("turns", "replays", "matters"), [(7, True, False), (28, False, False), (28, True, True)]
)
def test_replays_change_its_choices_once_each_seat_has_had_two_turns(
    turns, replays, matters, monkeypatch
):
    def ignored(network, draws, rng):
        replayed(network, draws, rng)  # which takes the same random numbers
        return draws

    engine, games = midgame(60, turns)
    view, search = engine.view(games), Search(72, replays=replays)
    heeding = agents.load("big2", search, 0).choose(view)
    monkeypatch.setattr("cardhall.agents.big2.search.replayed", ignored)
    assert (agents.load("big2", search, 0).choose(view) != heeding).any() == matters


class LowestFirst(NetworkPolicy):
    def scores(self, inputs):
        return np.where(inputs.options.moves == big2.PASS, -9, -inputs.options.moves / 100)


def lowest_first():
    weights = {name: array for name, array in champion_v1().weights.items() if "critic" not in name}
    return LowestFirst(weights, champion_v1().features)


def at(*hands):
    engine = big2.Engine(seed=0, players=len(hands))
    engine.reset(options={"position": {"hands": list(hands)}})
    return engine


def test_search_wins_an_endgame_that_its_network_loses_and_needs_no_critic():
    view, network = at("2S 3D", "4D", "5D", "6D").view(), lowest_first()
    policies = network, *(search(96, network) for search in SEARCHES)
    moves = [agents.load("big2", policy, 0).choose(view)[0] for policy in policies]
    assert [view.move_text(move) for move in moves] == ["3D", "2S", "2S", "2S"]


@pytest.mark.parametrize(
    ("rules", "known"),
    [
        ({"suits": "CDHS"}, True),
        ({"preset": "patwa", "assistant": False}, True),
        ({"fours": True, "bombs": True, "players": 2}, False),
    ],
    ids=str,
)
def test_the_critic_is_trusted_under_rules_that_look_like_learned_ones(rules, known):
    assert (critic_of(champion_v2(), big2.Rules(**rules), 2) is not None) == known


def test_a_bad_budget_or_network_is_refused():
    with pytest.raises(InputError, match="play_outs must be"):
        Search(3)
    with pytest.raises(InputError, match="replays must be"):
        Search(replays="no")
    with pytest.raises(InputError, match="needs a network from self-play"):
        Search(network=agents.load("big2", ROOT / "tests/formats/big2-run-1").policy)

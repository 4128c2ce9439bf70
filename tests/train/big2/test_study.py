import numpy as np
import pytest

from cardhall import InputError, agents
from cardhall.envs import big2
from cardhall.train.big2 import study

NO_QUESTIONS = ("Findings", "Games", "swap_worth")  # the last one needs a card
QUESTIONS = [getattr(study, name) for name in study.__all__ if name not in NO_QUESTIONS]
lowest = agents.load("big2", "lowest").choose


def guard(view, rng):
    """As `lowest`, but its strongest move when the next seat has one card left."""
    return np.where(view.cards_left[:, 1] == 1, view.legal.best(view.legal.moves), lowest(view))


def miser(view, rng):
    """As `lowest`, but it never spends a 2 on a single while every opponent has over 3 cards."""
    moves = lowest(view)
    is_two = (moves > 48) & (moves <= 52) & (view.table != big2.PASS)
    return np.where(is_two & (view.cards_left[:, 1:].min(axis=1) > 3), big2.PASS, moves)


@pytest.fixture(scope="module")
def games():
    return study.Games("lowest", 8000)


def means(findings, column):
    return {case: each.mean for case, each in findings.series[column].items()}


def test_every_hand_of_a_deal_leads_once(games):
    first = games.hands[:4]
    assert [np.roll(first[0], -turn).tolist() for turn in range(4)] == first.tolist()
    assert not set(first[0]) & set(games.hands[4])


def test_the_same_move_gives_the_same_game_again(games):
    turns = games.sample(games.turns(lambda view: view.legal.counts > 1))
    assert len(turns) == games.deals
    assert np.array_equal(turns.move, turns.weakest())
    assert not games.gains(turns).any()
    other = games.payoffs_after(turns, turns.view.legal.best(turns.view.legal.moves))
    assert (other != games.outcome.payoffs[turns.game, turns.view.seat]).mean() > 0.3


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_swap_and_the_deal_agree_on_a_cards_worth(players):
    games = study.Games("lowest", 8000, players=players)
    swap, deal = study.swap_worth(games, "2S", "3d").series.values()
    assert swap["2S"].interval[0] > 0 > swap["3D"].interval[1]
    for card in swap:
        assert abs(swap[card].mean - deal[card].mean) < swap[card].margin + deal[card].margin
        assert swap[card].margin + deal[card].margin < 0.2 * swap["2S"].mean


def test_a_ranks_worth_is_the_holders_payoff_less_the_others(games):
    worth, payoffs = means(study.rank_worth(games), "worth"), games.outcome.payoffs
    held = [games.hands & big2.parse_cards(f"2{suit}") != 0 for suit in "DCHS"]
    assert worth["2"] == pytest.approx(
        np.mean([payoffs[h].mean() - payoffs[~h].mean() for h in held])
    )
    assert sum(worth.values()) == pytest.approx(0, abs=1e-9)


def test_the_leader_gains_what_the_others_lose():
    places = means(study.lead_worth(study.Games("greedy", 1200, players=3)), "payoff")
    assert list(places) == ["leads", "second", "third"]
    assert places["leads"] > 1
    assert sum(places.values()) == pytest.approx(0, abs=1e-9)


def test_forced_passes_are_not_chosen_ones(games):
    for column in study.passes_by_set(games).series.values():
        assert [each.mean for each in column.values()] == [0]
    worth = study.pass_worth(games)
    assert worth.series == {"worth": {}}
    assert "left out" in worth.note


def test_chosen_passes_are_found_where_the_agent_makes_them():
    games = study.Games(miser, 2000)
    passes = study.passes_by_rank(games)
    early, late = (means(passes, column) for column in passes.series)
    assert early == dict.fromkeys("3456789TJQKA", 0) | {"2": 1}
    assert set(late.values()) == {0}
    assert study.pass_worth(games).series["worth"]["single"].stderr > 0


def test_the_assistant_pays_what_the_other_losers_are_spared(games):
    bill = study.assistant_bill(games)
    ruled, plain = means(bill, "with the rule"), means(bill, "without")
    extra = plain["the assistant"] - ruled["the assistant"]
    assert extra > 3
    assert 2 * (ruled["each other loser"] - plain["each other loser"]) == pytest.approx(extra)


def test_a_guard_is_seen_and_the_rule_makes_it_pay(games):
    assert set(means(study.guarding(games), "on a single").values()) == {0}
    guarded = study.Games(guard, 2000)
    shares = means(study.guarding(guarded), "on a single")
    assert shares == {"the next seat": 1, "only a later seat": 0, "nobody": 0}
    worth = study.guard_worth(guarded).series["worth"]
    assert worth["the rule adds"].interval[0] > 0
    assert worth["with the rule"].mean - worth["without"].mean == pytest.approx(
        worth["the rule adds"].mean
    )


def test_a_seed_gives_the_same_answers_in_any_order():
    first, second = (study.Games("random", 200, seed=5) for _ in range(2))
    forwards = [question(first) for question in QUESTIONS]
    assert forwards == [question(second) for question in QUESTIONS[::-1]][::-1]
    assert study.lead_worth(study.Games("random", 200, seed=6)) not in forwards
    assert all("200 games of random" in str(each.table()) for each in forwards)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: study.Games("lowest", 10), "games must be a whole number from 120"),
        (lambda: study.Games("lowest", opening="lowest"), "chooses who leads"),
        (lambda: study.swap_worth(study.Games("lowest", 120), "2S 2H"), "name single cards"),
        (lambda: study.guard_worth(study.Games("lowest", 120, assistant=False)), "without the"),
    ],
)
def test_a_question_without_an_answer_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()

from functools import partial
from itertools import permutations, product

import numpy as np
import pytest

from cardhall import AgentError, InputError, agents
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import Mix
from cardhall.agents.big_small.solver.stage_games import stage_games
from cardhall.agents.mixes import stated_chances
from cardhall.envs import big_small
from cardhall.train import arena
from cardhall.train.big_small.luck import Luck
from tests.agents.big_small.solver.reference import swept

TINY = big_small.Rules(dealer_cards=2, rounds=3, chips=1)


class WrongPrices(Champion):
    """Its values have nothing to do with the game's."""

    def stage_games(self, stages, rules):
        def sweep(positions):
            every = swept(positions)
            cards = every.hands @ [0.3, 1.1] + every.decks[:, 0]
            # Positions with no rounds left are told apart by their chips alone.
            return np.sin(every.chips @ [1.7, 0.6] + cards * every.rounds_left)

        for run in stages.runs():
            yield run, stage_games(stages[run], sweep), False


class Lopsided:
    """Each legal move is likelier than the one before."""

    def mix(self, view):
        legal = view.legal
        places = np.arange(legal.counts.max())
        chances = (places + 1.0) * (places < legal.counts[:, None])
        moves = legal.moves.take(legal.offsets[:-1, None] + places, mode="clip")
        return Mix(moves, chances / chances.sum(axis=1, keepdims=True))

    def __call__(self, view, rng):
        return self.mix(view).sample(rng)


def every_game(lineup, mixes):
    """All games of `TINY` in which these agents play by `mixes`, and the chance of each."""
    dealt = big_small.Engine(200, TINY, seed=0)
    deals = np.column_stack([dealt.seat, dealt.view().dealer_card, dealt.decks().reshape(200, -1)])
    _, different = np.unique(deals, axis=0, return_index=True)
    assert len(different) == 2 * len(list(product(permutations([1, 2]), repeat=2)))
    engine, chances = dealt.copy(different), np.full(len(different), 1 / len(different))
    while not engine.done.all():
        view = engine.view()
        legal = view.legal
        shares = np.zeros(len(legal.moves))
        for seat, mix in enumerate(mixes):
            if (own := (view.seat == seat) & view.to_move).any():
                shares[own[legal.rows]] = stated_chances(mix, view[own])
        rows = np.concatenate([legal.rows[shares > 0], np.flatnonzero(engine.done)])
        engine, chances, moved = engine.copy(rows), chances[rows], np.count_nonzero(shares)
        chances[:moved] *= shares[shares > 0]
        engine.advance(legal.moves[shares > 0], np.arange(moved))
    return engine, chances


@pytest.mark.parametrize("prices", [Champion(), WrongPrices()], ids=["right", "wrong"])
@pytest.mark.parametrize("stating", [(0, 1), (0,), (1,), ()], ids=str)
def test_over_all_games_of_a_small_variant_luck_is_exactly_zero(prices, stating):
    mixes = [agents.load("big-small", each) for each in (Lopsided(), "random")]
    silent = agents.load("big-small", "counter")  # only whether it states a mix matters here
    lineup = [mixes[seat] if seat in stating else silent for seat in (0, 1)]
    games, chances = every_game(lineup, mixes)
    luck, evidence = Luck(prices)(games, lineup)
    assert chances.sum() == pytest.approx(1)
    assert chances @ luck[:, 0] ** 2 > 1e-3
    assert chances @ luck == pytest.approx([0, 0], abs=1e-12)
    assert evidence.any(axis=(1, 2, 3)).tolist() == [seat in stating for seat in (0, 1)]


@pytest.mark.parametrize("prices", [True, WrongPrices()], ids=["right", "wrong"])
def test_intervals_cover_the_exact_score(prices):
    lineup = [agents.load("big-small", each) for each in (Lopsided(), "random")]
    games, chances = every_game(lineup, lineup)
    exact = chances @ games.outcome().payoffs[:, 0]
    match = arena.evaluate(
        "big-small", *lineup, 40_000, rules=TINY, reduce_variance=prices, workers=1
    )
    by_deal = match.deals.values["payoff_less_luck"].mean(axis=1)
    assert match.mean == pytest.approx(by_deal.mean())
    parts = [arena.Estimate.of(part, np.arange(50)) for part in by_deal.reshape(400, 50)]
    assert 368 <= sum(abs(part.mean - exact) <= part.margin for part in parts) <= 392


def test_exact_prices_leave_no_variance_between_perfect_players():
    score = arena.evaluate(
        "big-small", "champion", "champion", 200, rules=TINY, reduce_variance=True
    )
    assert score.details["raw_payoff"].stderr > 0.01
    assert (score.mean, score.stderr) == pytest.approx((0, 0), abs=1e-6)


def test_the_full_game_needs_far_fewer_games_and_is_played_the_same():
    match = partial(arena.evaluate, "big-small", "champion-v1", "champion-v1", 60, workers=1)
    plain, score = match(), match(reduce_variance=True)
    assert score.details["raw_payoff"] == plain.payoff
    assert score.stderr**2 < plain.stderr**2 / 10


@pytest.mark.parametrize(
    ("games", "reduced", "warned"), [(198, True, True), (200, True, False), (4, False, False)]
)
def test_too_few_games_for_an_honest_interval_are_named(capsys, games, reduced, warned):
    arena.evaluate("big-small", "counter", "random", games, rules=TINY, reduce_variance=reduced)
    assert ("may be too narrow" in capsys.readouterr().err) == warned


class Likeliest(Lopsided):
    def __call__(self, view, rng):
        mix = self.mix(view)
        return mix.moves[np.arange(len(view)), mix.chances.argmax(axis=1)]


class SometimesEven(Lopsided):
    def __call__(self, view, rng):
        even = rng.random(len(view)) < 0.5
        return np.where(even, view.legal.sample(rng), self.mix(view).sample(rng))


class Stray(Champion):
    def __call__(self, view, rng):
        return view.legal.sample(rng)


@pytest.mark.parametrize(("agent", "games"), [(Likeliest, 200), (SometimesEven, 4000), (Stray, 20)])
def test_a_stated_mix_that_is_not_followed_is_caught(agent, games):
    with pytest.raises(AgentError, match=f"'{agent.__name__}' does not follow the mix"):
        arena.evaluate("big-small", "counter", agent, games, rules=TINY, reduce_variance=True)


@pytest.mark.parametrize(
    ("mix", "cause"),
    [
        (lambda view: (np.zeros((len(view), 1), int), 0.5), "adds up to 1"),
        (lambda view: (np.full((len(view), 1), 999), 1.0), "an illegal move"),
        (lambda view: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_mix_that_is_none_is_refused(mix, cause):
    def play(turn):
        return turn.legal[0]

    play.mix = mix
    with pytest.raises(AgentError, match=cause):
        arena.evaluate("big-small", play, "random", 4, rules=TINY, reduce_variance=True)


@pytest.mark.parametrize(
    ("game", "rules", "cause"),
    [("big2", {}, "cannot be reduced in big2"), ("big-small", {"rounds": 14}, "has no values")],
)
def test_it_is_refused_where_there_are_no_prices(game, rules, cause):
    with pytest.raises(InputError, match=cause):
        arena.evaluate(game, "random", "random", 4, reduce_variance=True, **rules)

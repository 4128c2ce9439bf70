import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from cardhall.agents import load
from cardhall.agents.big_small.champion import Champion, ChampionV2, ChampionV3
from cardhall.agents.big_small.solver import FittedValues
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Stages
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.big_small.solver.stage_games import game_values, stage_games
from cardhall.agents.big_small.solver.strategies import best_replies
from cardhall.envs import big_small
from cardhall.envs.big_small import BIG, SMALL, Encoding, Engine, Position, Rules
from cardhall.envs.big_small import actions as ladder
from cardhall.support.errors import InputError
from cardhall.train.arena import evaluate
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.sampling import visited

ENDGAME = Position([[0, 3, 8, 9], [0, 5, 6, 8]], [[2, 7], [2, 5]], [3, 3], 0, 4)


def about_to_bet(position, card):
    engine = Engine()
    engine.reset(0, {"position": position})
    engine.step([card])
    return engine.view()


@pytest.mark.parametrize(("rounds", "against"), [(18, "counter"), (18, "kelly"), (10, "kelly")])
def test_it_beats_the_baselines(rounds, against):
    score = evaluate("big-small", "champion-v1", against, 300, workers=1, rounds=rounds)
    assert score.mean > score.payoff.margin


def test_it_cannot_be_exploited_in_the_rounds_that_it_solves():
    assert exploitability(Champion(exact_rounds=3), Rules(), ENDGAME).mean < 1e-6
    assert exploitability(Champion(exact_rounds=0), Rules(), ENDGAME).mean > 1e-6


def test_the_later_ones_cannot_be_exploited_where_the_first_can():
    position = Position([[0, 3, 8, 9], [0, 5, 6, 10]], [[2, 7], [2, 5]], [6, 6], 0, 4)
    assert exploitability(ChampionV2(), Rules(), position).mean < 1e-6
    assert exploitability(ChampionV3(), Rules(), position).mean < 1e-6
    assert exploitability(Champion(), Rules(), position).mean > 1e-4


def test_the_third_is_the_champion_and_gives_less_away_than_the_second_by_fitted_values():
    assert type(load("big-small", "champion").policy) is ChampionV3
    seen = visited(Rules(), (Champion(1), Champion(1)), 150, np.random.default_rng(5), 0.1)[6]
    stages, _ = seen[(seen.chips.max(axis=1) <= 18) & (np.ptp(seen.chips, axis=1) <= 6)].stages()
    truth = stage_games(stages, exact_values)

    def given_away(champion):
        cards, bets = (champion.mix(stages.view(Rules(), role)) for role in (CONTESTER, BETTOR))
        most, least = best_replies(truth, CONTESTER, bets), best_replies(truth, BETTOR, cards)
        return np.mean(most[0] - least[0])

    assert given_away(ChampionV3(0, look_ahead=False)) < given_away(ChampionV2(0, look_ahead=False))


def test_the_second_solves_a_small_variant_whole():
    assert exploitability(ChampionV2(), Rules(dealer_cards=2, chips=3)).mean < 1e-6


@pytest.mark.parametrize("exact_rounds", [0, 5])
@pytest.mark.parametrize(
    ("hand", "side"), [([6, 7, 9, 10], BIG), ([5, 7, 9, 10], BIG), ([0, 1, 2, 5], SMALL)]
)
def test_the_second_stakes_everything_on_a_sure_bet(hand, side, exact_rounds):
    position = Position([hand, [0, 3, 6, 10]], [[5, 2], [3, 8]], [30, 21], 0, 4, dealer_card=5)
    mix = ChampionV2(exact_rounds).mix(about_to_bet(position, hand[0]))
    assert mix.moves[mix.chances > 0].tolist() == [big_small.bet(side, 21)]


def test_the_second_takes_the_chips_in_a_game_that_it_cannot_lose():
    engine = Engine()
    engine.reset(0, {"position": Position([[0, 4, 9], [0, 6]], [[4], []], [90, 2], 0, 1)})
    assert ChampionV2()(engine.view(), np.random.default_rng(0)).tolist() == [9]


def test_the_second_looks_ahead_only_where_that_is_quick():
    def looks_ahead(chips, **options):
        hands, decks = [range(0, 11, 2)] * 2, [[1, 3, 6, 9]] * 2
        stages = Stages.of(Position(hands, decks, [chips] * 2, 0, 8))
        champion = ChampionV2(**options)
        by_networks = game_values(stage_games(stages, champion.values_for(Rules()).sweep))
        return (champion.stage_values(stages, Rules()) != by_networks).any()

    assert looks_ahead(15)
    assert not looks_ahead(200)
    assert not looks_ahead(15, look_ahead=False)


@pytest.mark.parametrize(("against", "games"), [("kelly", 1000), ("shield", 8000)])
def test_the_second_takes_more_from_a_player_who_errs(against, games):
    quick = ChampionV2(exact_rounds=2, look_ahead=False)
    first, second = (
        evaluate("big-small", each, against, games, workers=1) for each in (Champion(), quick)
    )
    assert second.mean > first.mean + first.payoff.margin


@pytest.mark.parametrize("champion", [Champion(), ChampionV2()])
@pytest.mark.parametrize(
    "wrong",
    [
        {"chips": [[-3, 5]]},
        {"chips": [[5, 10**9]]},
        {"hands": [[0, 0]]},
        {"hands": [[-1, 4095]]},
        {"dealer_left": [[0, 0]]},
        {"dealer_card": [40]},
        {"round": [18]},
    ],
)
def test_a_view_that_cannot_be_is_refused(champion, wrong):
    view = replace(Engine().view(), **{name: np.array(each) for name, each in wrong.items()})
    with pytest.raises(InputError, match="cannot be"):
        champion.mix(view)


def test_it_draws_its_moves_by_their_chances():
    view = about_to_bet(Position([[0, 8, 10], [0, 6]], [[4], []], [2, 4], 0, 1), 0)
    mix = Champion().mix(view)
    moves = Champion()(view[np.zeros(4000, int)], np.random.default_rng(0))
    assert len(set(moves)) > 1
    for move in set(moves):
        assert np.mean(moves == move) == pytest.approx(
            mix.chances[mix.moves == move].sum(), abs=0.03
        )


@pytest.mark.parametrize("champion", [Champion(), ChampionV2(4), ChampionV3(4)])
def test_a_game_gets_the_same_mix_in_a_batch_of_other_rounds_and_roles(champion):
    engine, rng = Engine(36, seed=0), np.random.default_rng(0)
    for game in range(1, 36):
        view = engine.view(np.arange(game, 36))
        moves = np.where(view.contesting, view.legal.sample(rng), big_small.bet(0, 1))
        engine.step(moves, np.arange(game, 36))
    view = engine.view(~engine.done)
    together = champion.mix(view)
    for row in range(len(view)):
        alone = champion.mix(view[row])
        np.testing.assert_allclose(
            np.sort(together.chances[row]), np.sort(alone.chances[0]), atol=1e-2
        )


@pytest.mark.parametrize("champion", [Champion(), ChampionV2(), ChampionV3()])
def test_it_stakes_between_the_rungs_unless_the_env_has_the_ladder(champion):
    # A stake of exactly 101 overtakes the Contester's high card, and no rung has it.
    view = about_to_bet(Position([[0, 10], [0]], [[5], []], [1095, 1000], 0, 1), 0)
    for stakes, on_rungs in (("exact", False), ("ladder", True)):
        mix = champion.for_encoding(Encoding(Rules(), stakes=stakes)).mix(view)
        bets = mix.moves[mix.chances > 0]
        chips = np.full(len(bets), 1000)
        assert (ladder.to_moves(chips, ladder.to_actions(chips, bets)) == bets).all() == on_rungs


@pytest.mark.parametrize("stakes", ["ladder", "exact"])
def test_it_plays_a_whole_game_in_an_env(stakes):
    env, agent = big_small.env(stakes=stakes, chips=50), load("big-small", "champion", seed=0)
    env.reset(seed=0)
    while not any(env.terminations.values()):
        env.step(agent.act(env))
    assert sum(env.rewards.values()) == 0


@pytest.mark.parametrize(
    ("champion", "message"),
    [
        (Champion(), "cardhall fit"),
        (ChampionV2(), "cardhall fit"),
        (ChampionV2(values=FittedValues(Rules(dealer_cards=6))), "unfinished"),
        (Champion(values=FittedValues(Rules())), "were fitted to"),
        (Champion(values=FittedValues(Rules(dealer_cards=6))), "unfinished"),
    ],
)
def test_it_says_why_it_cannot_play_under_other_rules(champion, message):
    with pytest.raises(InputError, match=message):
        champion.mix(Engine(dealer_cards=6).view())


def test_it_plays_without_torch():
    code = (
        "import sys, cardhall; from cardhall.envs.big_small import Engine;"
        "cardhall.agents.load('big-small', 'champion').choose(Engine().view());"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("hands", [[[0, 9], [1, 8]], [[0, 9], [1, 5, 8]]])
def test_it_plays_hands_that_have_no_card_to_spare(hands):
    position = Position(hands, [[2, 5, 7], [2, 5, 7]], [3, 3], 0, 4)
    view = about_to_bet(position, 9)
    for champion in (Champion(0), Champion(2), ChampionV2(0), ChampionV2(), ChampionV3(0)):
        assert load("big-small", champion).choose(view)[0] in view.legal[0]

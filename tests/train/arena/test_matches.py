import os
import pickle
import random
import sys
import threading

import numpy as np
import pytest

from cardhall import AgentError, InputError, agents
from cardhall.envs import big2
from cardhall.envs.core.arrays import arrays_of
from cardhall.envs.core.players import play_on
from cardhall.envs.core.seeds import derive_seed
from cardhall.train import arena
from cardhall.train.workers import Workers
from tests.games import GAMES, as_bytes, play_randomly, snapshot


def test_duplicate_deals_cancel_all_luck_between_equal_agents():
    score = arena.evaluate("big2", "lowest", "lowest", 400)
    assert (score.mean, score.stderr, score.win_rate) == (0, 0, 0.25)


def test_every_figure_is_a_mean_over_deals_played_from_each_seat():
    seed, players = derive_seed(5, "deals"), [agents.load("big2", n) for n in ("greedy", "lowest")]
    figures = []
    for seat in range(4):
        engine = big2.Engine(300, seed=seed)
        play_on(
            engine, players, np.tile(np.arange(4) != seat, (300, 1)).astype(int), np.arange(300)
        )
        outcome = engine.outcome()
        details = [outcome.details[name][:, seat] for name in ("cards_left", "assistant")]
        figures.append([outcome.payoffs[:, seat], outcome.winner == seat, *details])
    by_deal = np.mean(figures, axis=0)
    score = arena.evaluate("big2", "greedy", "lowest", games=1199, seed=5)
    estimates = [
        score.payoff,
        score.wins,
        score.details["cards_left"],
        score.details["assistant_rate"],
    ]
    assert score.games == 1200
    assert [each.mean for each in estimates] == pytest.approx(by_deal.mean(axis=1))
    assert [each.stderr for each in estimates] == pytest.approx(
        by_deal.std(axis=1, ddof=1) / 300**0.5
    )
    assert score.payoff.margin == pytest.approx(1.9679 * score.stderr, rel=1e-4)


def test_the_numbers_depend_on_the_seed_and_not_on_the_workers(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import random, numpy as np\n"
        "own = np.random.default_rng(0)\n"
        "def play(turn):\n"
        "    picks = random.choice(turn.legal), np.random.choice(turn.legal)\n"
        "    return picks[own.integers(2)]\n"
    )
    bot = f"{tmp_path / 'bot.py'}:play"
    one, two, other_seed = (
        arena.evaluate("big-small", bot, "random", 1400, seed, workers=workers)
        for seed, workers in ((1, 1), (1, 2), (2, 1))
    )
    assert one == two != other_seed


def test_a_match_leaves_the_shared_generators_as_they_were():
    before = random.getstate(), pickle.dumps(np.random.get_state())
    arena.evaluate("big-small", lambda turn: random.choice(turn.legal), "random", 10)
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == before


def test_an_agent_that_cannot_be_copied_plays_on_one_core():
    lock = threading.Lock()

    def policy(view, rng):
        with lock:
            return view.legal.sample(rng)

    with pytest.warns(UserWarning, match="one core plays"):
        score = arena.evaluate("big-small", policy, "counter", 1100, workers=2)
    assert score.payoff == arena.evaluate("big-small", "random", "counter", 1100).payoff


@pytest.mark.parametrize("workers", [1, 2])
def test_play_stops_at_the_chosen_precision(workers):
    score = arena.evaluate("big-small", "shield", "random", precision=0.04, workers=workers)
    assert (
        score.payoff.margin
        <= 0.04
        < arena.evaluate("big-small", "shield", "random", score.games // 2).payoff.margin
    )
    assert arena.evaluate("big-small", "shield", "random", 600, precision=1e-6).games == 600


def test_a_slow_agent_gets_small_batches_of_the_same_deals():
    class Slow:
        games_at_once = 3

        def choose(self, view):
            sizes.append(len(view))
            return greedy.choose(view)

    sizes, greedy = [], agents.load("big2", "greedy")
    score = arena.evaluate("big2", Slow(), "lowest", 40, workers=1)
    assert 1 < max(sizes) <= 3
    assert score.payoff == arena.evaluate("big2", "greedy", "lowest", 40).payoff
    Slow.games_at_once = 0
    with pytest.raises(InputError, match="games_at_once of Slow must be"):
        arena.evaluate("big2", Slow(), "lowest", 40)


def test_by_default_only_a_match_that_proves_long_goes_to_workers(monkeypatch, tmp_path):
    def policy(view, rng):
        (tmp_path / str(os.getpid())).touch()
        return view.legal.sample(rng)

    monkeypatch.setattr("cardhall.train.workers.pool._cores", lambda: 2)
    scores = []
    for seconds in (1e9, 0):
        monkeypatch.setattr("cardhall.train.arena.duplicate._WARM_UP", 0)
        monkeypatch.setattr("cardhall.train.arena.duplicate._WORTH_STARTING_WORKERS", seconds)
        scores.append(arena.evaluate("big-small", policy, "random", 20))
        assert len(list(tmp_path.iterdir())) == (1 if seconds else 2)
    assert scores[0] == scores[1]


def test_a_failure_in_an_agents_file_names_the_file_and_line(tmp_path):
    (tmp_path / "bot.py").write_text("def play(turn):\n    return 1 / 0\n")
    with pytest.raises(AgentError, match=r"bot\.py:2;"):
        arena.evaluate("big2", f"{tmp_path / 'bot.py'}:play", "lowest", 8)


def test_a_paired_comparison_cancels_the_luck_that_both_share():
    assert arena.compare("big2", "greedy", "greedy", "lowest", 400).difference.stderr == 0
    pair = arena.compare("big2", "greedy", "lowest", "greedy", 400)
    assert pair.difference.mean == pytest.approx(pair.agent.mean - pair.other.mean)
    assert pair.other == arena.evaluate("big2", "lowest", "greedy", 400)


def test_each_seat_can_have_its_own_opponent():
    score = arena.evaluate("big2", "lowest", ["lowest", "random", "lowest"], 800)
    assert 0 < score.mean < arena.evaluate("big2", "lowest", "random", 800).mean


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_an_agent_is_handed_the_same_bytes_whatever_is_hidden(game):
    class Spy:
        def choose(self, view):
            handed.append((view._sights.base.tobytes(), as_bytes(view)))
            assert all(array.base is None for array in arrays_of(view).values())
            assert vars(view).keys() == {"rules", "_sights", *arrays_of(view)}
            raise InterruptedError

    engine = play_randomly(game.engine(1, seed=0), turns=3)
    sight = engine.view()._sights.base.tobytes()  # with its padding
    for seed in range(5):
        handed, other = [], game.engine.imagine(engine.view(), seed=seed)
        assert snapshot(other) != snapshot(engine)
        np.full(len(sight), 255, np.uint8)  # freed memory, which the next view may get
        with pytest.raises(AgentError, match="InterruptedError"):
            play_on(other, [Spy()], np.zeros((1, 4), int), np.arange(1))
        assert handed == [(sight, as_bytes(engine.view()))]


def test_an_agents_seed_tells_nothing_of_the_deal():
    class Spy:
        def reseed(self, seed):
            # The deals that the seed, its neighbours and the arena's hash of it would give.
            starts = (seed - 50) % 2**64, derive_seed(seed, "deals")
            self.guesses = [big2.Engine(100, seed=start).hands() for start in starts]

        def choose(self, view):
            hits.append(np.isin(view.hand | view.played[:, 0], self.guesses).any())
            return view.legal.moves[view.legal.offsets[1:] - 1]

    hits, spy = [], Spy()
    arena.evaluate("big2", spy, "greedy", 200, seed=7)
    assert not any(hits)
    spy.reseed(7)  # as a check on the spy: the match's own seed would give it all away
    spy.choose(big2.Engine(seed=derive_seed(7, "deals")).view())
    assert hits[-1]


def test_an_agent_never_meets_a_deal_from_a_second_seat(tmp_path):
    (tmp_path / "bot.py").write_text(
        "seats = set()\n"
        "def play(view, rng):\n"
        "    seats.update(view.seat.tolist())\n"
        "    assert len(seats) == 1\n"
        "    return view.legal.sample(rng)\n"
    )
    score = arena.evaluate("big2", f"{tmp_path / 'bot.py'}:play", "lowest", 40, pass_locks=True)
    assert score.games == 40


def test_one_object_in_two_roles_gives_the_same_numbers_on_any_workers():
    agent = agents.load("big-small", "random")
    one, two = (arena.evaluate("big-small", agent, agent, 2400, workers=n) for n in (1, 2))
    assert one == two


def fails_on_two_of_spades(view, rng):
    if (view.hand >> 51).any():
        raise KeyError("oops")
    return view.legal.sample(rng)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda turn: "pass", "illegal move: the leader may not pass.*table=\\[\\]"),
        (lambda turn: "banana", "illegal move: it answered 'banana'"),
        (lambda turn: None, "illegal move: it answered None"),
        (
            lambda turn: 1 / ("2S" not in turn.hand) and turn.legal[0],
            "raised ZeroDivision.*'2S'\\]",
        ),
        (fails_on_two_of_spades, "'fails_on_two_of_spades' raised KeyError.*'2S'\\], table"),
        (lambda view, rng: [1, 2, 3] * 99, "gave a bad answer"),
        (lambda view, rng: [[1], [2, 3]], "gave a bad answer"),
        (lambda turn: sys.exit(0), r"raised SystemExit\(0\) at .*test_matches.py:\d+"),
    ],
)
def test_a_failing_agent_stops_the_match_with_its_name_position_and_seed(agent, cause):
    messages = []
    for _ in range(2):
        with pytest.raises(AgentError, match=cause) as error:
            arena.evaluate("big2", agent, "lowest", 40, seed=9)
        messages.append(str(error.value))
    assert messages[0] == messages[1]
    assert messages[0].startswith(f"agent '{agent.__name__}'")
    assert "in the deal with seed" in messages[0]
    assert "Seed 9 repeats this match" in messages[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"games": 0}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"precision": 0}, "precision must be"),
        ({"precision": float("nan")}, "precision must be"),
        ({"workers": 0}, "workers must be"),
        ({"workers": Workers(), "ray": "local"}, "give ray to Workers"),
        ({"player": 3}, "did you mean 'players'"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        arena.evaluate("big2", "greedy", "lowest", **options)


def test_a_rules_object_stands_for_its_switches_and_others_override_it():
    rules = big2.Rules(preset="taiwan")
    by_switches = arena.evaluate("big2", "greedy", "lowest", 30, preset="taiwan", players=3)
    assert arena.evaluate("big2", "greedy", "lowest", 30, rules=rules, players=3) == by_switches
    field = arena.tournament("big2", ["greedy", "lowest"], 30, rules=rules, players=3)
    assert field.score("greedy", "lowest") == by_switches
    with pytest.raises(InputError, match=r"expected .*big_small.*Rules"):
        arena.evaluate("big-small", "random", "random", rules=rules)


def test_reseed_gets_as_many_bits_as_it_can_take():
    class Seeded:
        def __init__(self, generator):
            self.generator, self.seeds = generator, []

        def reseed(self, seed):
            self.generator(seed)
            self.seeds.append(seed)

        def choose(self, view):
            return view.legal.moves[view.legal.offsets[:-1]]

    narrow, wide = Seeded(np.random.RandomState), Seeded(np.random.default_rng)
    for agent in (narrow, wide):
        arena.evaluate("big-small", agent, "random", 4)
    assert wide.seeds[1:] == [derive_seed(0, "agent", 0, seat, seat) for seat in (0, 1)]
    assert narrow.seeds == [seed % 2**32 for seed in wide.seeds]
    with pytest.raises(AgentError, match="the reseed of agent 'Seeded' raised TypeError"):
        arena.evaluate("big-small", Seeded(None), "random", 4)

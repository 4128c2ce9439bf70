import copy
import pickle
from collections import Counter

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability, ismcts, mcts
from open_spiel.python.bots.uniform_random import UniformRandomBot

import cardhall
from cardhall import IllegalMoveError, InputError
from cardhall.agents import from_openspiel
from cardhall.agents.big_small.solver import Mix, solve
from cardhall.envs import big2, big_small
from cardhall.envs.adapters import openspiel
from cardhall.envs.big2.switches import PRESETS
from cardhall.train import arena
from cardhall.train.big_small import best_response

NAMES = [
    "cardhall_big2",
    "cardhall_big2(players=2,preset=hong-kong)",
    "cardhall_big2(players=3,preset=taiwan,actions=full,reward=win)",
    "cardhall_big_small",
    "cardhall_big_small(rounds=1,stakes=exact,reward=chips)",
]
SMALL = {"rounds": 2, "dealer_cards": 2, "cards": 4, "chips": 1}


def random_states(game, seed):
    """Every state of one random game, from the end of the deal on."""
    rng, state = np.random.default_rng(seed), game.new_initial_state()
    while not state.is_terminal():
        state = state.child(rng.choice(state.legal_actions()))
        if not state.is_chance_node():
            yield state


@pytest.mark.parametrize("name", NAMES)
def test_it_passes_the_random_simulation_test(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=1, serialize=True, verbose=False)


def test_parameters_are_the_options_of_the_envs():
    game = pyspiel.load_game("cardhall_big2(preset=taiwan,players=3,bombs=False)")
    assert game.encoding.rules == big2.Rules(preset="taiwan", players=3, bombs=False)
    exact = openspiel.load("big2", preset="taiwan", triples=True)
    assert pickle.loads(pickle.dumps(exact)).encoding.rules == big2.Rules(
        preset="taiwan", triples=True
    )
    assert pyspiel.load_game("cardhall_big_small(dealer_cards=2)").encoding.rules.rounds == 4
    with pytest.raises(InputError, match="players must be"):
        pyspiel.load_game("cardhall_big2(players=5)")


@pytest.mark.parametrize("name", NAMES)
def test_a_resampled_state_looks_the_same_to_its_seat_and_replays(name):
    game, rng = pyspiel.load_game(name), np.random.default_rng(0)
    states = list(random_states(game, 0))
    for state in states[:2] + states[:-9:-1]:
        seat = int(rng.integers(game.num_players()))
        other = state.resample_from_infostate(seat, rng.random)
        assert other.view(seat).key() == state.view(seat).key()
        assert other.information_state_string(seat) == state.information_state_string(seat)
        assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
        assert len(other.history()) == len(state.history())
    assert len({str(states[0].resample_from_infostate(0, rng.random)) for _ in range(9)}) > (
        "rounds=1" not in name
    )


def test_resampling_respects_what_the_last_card_rule_has_shown():
    rules = big2.Rules(preset="hong-kong")
    engine, game = big2.Engine(200, rules, seed=0), openspiel.load("big2", rules=rules)
    rng, guarded = np.random.default_rng(0), []
    while not engine.done.all():
        view = engine.view(~engine.done)
        moves = view.legal.sample(rng)
        is_single = big2.all_sets(rules).kind[moves] == big2.Kind.SINGLE
        games = np.flatnonzero(~engine.done)[is_single & (view.cards_left[:, 1] == 1)]
        engine.step(moves, ~engine.done)
        guarded += [engine.view(each) for each in games]
    assert len(guarded) > 20
    for view in guarded[:20]:  # a replay would refuse a single that was not its hand's highest
        assert game.imagine(view, 0).view(int(view.seat[0])).key() == view.key()


def test_information_states_are_equal_exactly_when_the_keys_are():
    game, pairs = openspiel.load("big-small", **SMALL), set()
    pending = [game.new_initial_state()]
    while pending:
        state = pending.pop()
        pending += [state.child(action) for action in state.legal_actions()[:3]]
        for seat in () if state.is_chance_node() else (0, 1):
            pairs.add((state.information_state_string(seat), state.view(seat).key()))
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) > 100


def test_an_illegal_action_changes_nothing():
    state = next(random_states(pyspiel.load_game("cardhall_big2"), 0))
    before = str(state), state.history()
    with pytest.raises(IllegalMoveError, match="lead"):
        state.apply_action(big2.PASS)
    assert (str(state), state.history()) == before


def test_cfr_finds_the_value_that_the_solver_does():
    game = openspiel.load("big-small", rounds=1, dealer_cards=2, cards=5, chips=1)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(100):
        solver.evaluate_and_update_policy()
    learned, start = solver.average_policy(), game.new_initial_state()
    seat_0_first = start.child(start.legal_actions()[0])
    value = expected_game_score.policy_value(seat_0_first, [learned] * 2)[0]
    exact = solve(big_small.Position([range(5)] * 2, [[1, 2]] * 2, [1, 1], 0, 1)).value
    assert abs(exact) > 0.1
    assert value == pytest.approx(exact, abs=0.001)
    assert exploitability.exploitability(game, learned) < 0.001


def test_its_best_response_to_random_play_scores_what_ours_does():
    class Uniform:
        def __call__(self, view, rng):
            return view.legal.sample(rng)

        def mix(self, view):
            masks = big_small.Encoding(view.rules, stakes="exact").mask(view)
            return Mix(np.indices(masks.shape)[1], masks / masks.sum(axis=1, keepdims=True))

    game = openspiel.load("big-small", **SMALL)
    theirs = exploitability.exploitability(game, policy.UniformRandomPolicy(game))
    ours = best_response.exploitability(Uniform(), big_small.Rules(**SMALL))
    assert ours.exact
    assert theirs == pytest.approx(ours.mean, abs=1e-6)


def test_a_policy_is_followed_in_the_arena():
    game = openspiel.load("big-small", **SMALL)
    first = policy.FirstActionPolicy(game)
    agents = from_openspiel("big-small", first), lambda turn: turn.legal[0]
    own, plain = (
        arena.evaluate("big-small", each, "random", 40, workers=1, **SMALL) for each in agents
    )
    assert own.mean == plain.mean
    with pytest.raises(cardhall.AgentError, match="it plays under"):
        arena.evaluate("big-small", agents[0], "random", 2, workers=1)
    with pytest.raises(InputError, match="not for big2"):
        from_openspiel("big2", first)


@pytest.mark.parametrize("preset", PRESETS)
def test_any_switch_can_be_set_back_to_its_default_beside_a_preset(preset):
    for name in PRESETS[preset]:
        options = {"preset": preset, name: getattr(big2.Rules, name)}
        game = pyspiel.load_game("cardhall_big2", options)
        for each in (game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game))):
            assert each.encoding.rules == big2.Rules(**options)


def test_an_option_that_cannot_take_effect_is_refused():
    with pytest.raises(InputError, match="takes only"):
        openspiel.load("big2", history=True)
    first = policy.FirstActionPolicy(openspiel.load("big-small", **SMALL))
    from_openspiel("big-small", first, rounds=2)
    with pytest.raises(InputError, match="contradicts"):
        from_openspiel("big-small", first, stakes="exact")
    with pytest.raises(InputError, match="unknown option 'runds'"):
        from_openspiel("big-small", first, runds=2)
    agent = from_openspiel("big-small", seeded_bot, chips=3)
    agent.choose(big_small.Engine(chips=3, rounds=2).view())
    with pytest.raises(InputError, match="it plays under"):
        agent.choose(big_small.Engine(chips=4).view())


def seeded_bot(game, seat):
    return UniformRandomBot(seat, np.random.RandomState(0))


def native_bot(game, seat):
    return pyspiel.make_uniform_random_bot(seat, 0)


@pytest.mark.parametrize("bot", [seeded_bot, native_bot])
@pytest.mark.parametrize("reseeded", [False, True])
def test_a_seeded_bot_does_not_repeat_its_first_draw(bot, reseeded):
    agent, view = from_openspiel("big-small", bot), big_small.Engine(seed=0).view()
    cards = set()
    for seed in range(20):
        if reseeded:
            agent.reseed(seed)
        cards.add(int(agent.choose(view)[0]))
    assert len(cards) > 4
    copy.deepcopy(agent).choose(view)


def test_the_arenas_seed_reaches_a_python_bot():
    agent = from_openspiel("big-small", lambda _, s: UniformRandomBot(s, np.random.default_rng()))
    first, second = (
        arena.evaluate("big-small", agent, "random", 40, workers=1, **SMALL) for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize(
    "bot",
    [
        lambda game, seat: pyspiel.make_stateful_random_bot(game, seat, 0),
        lambda game, seat: pyspiel.make_policy_bot(game, seat, 0, pyspiel.UniformPolicy()),
        lambda game, _: pyspiel.MCTSBot(
            game, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 4, 10, False, 0, False
        ),
    ],
)
def test_native_bots_play(bot):
    agent = from_openspiel("big-small", bot)
    assert arena.evaluate("big-small", agent, "random", 4, workers=1, **SMALL).games == 4


@pytest.mark.parametrize(
    "bot",
    [
        pyspiel.make_uniform_random_bot(0, 0),
        lambda game, _: pyspiel.make_stateful_random_bot(game, 0, 0),
    ],
)
def test_a_native_bot_is_refused_at_another_seat_than_its_own(bot):
    agent = from_openspiel("big-small", bot, **SMALL)
    with pytest.raises(cardhall.AgentError, match="is not for seat 1"):
        arena.evaluate("big-small", agent, "random", 4, workers=1, **SMALL)


def test_ismcts_plays_big2_in_the_arena():
    def bot(game, seat):
        return ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 10, max_simulations=3)

    match = arena.evaluate("big2", from_openspiel("big2", bot), "random", 4, workers=1, players=2)
    assert np.isfinite(match.mean)


def test_a_bot_sees_no_hidden_card():
    class Spy(pyspiel.Bot):
        def step(self, state):
            seen[int(state.view(1 - state.current_player()).face_down[0])] += 1
            return state.legal_actions()[0]

    seen, engine = Counter(), big_small.Engine(60, seed=0, **SMALL)
    engine.step([3] * 60)
    from_openspiel("big-small", Spy(), seed=0, **SMALL).choose(engine.view())
    assert sorted(seen) == [0, 1, 2, 3]


def test_a_stake_between_the_rungs_is_replayed_exactly():
    engine = big_small.Engine(seed=0, chips=1000)
    engine.reset(0, {"moves": ["10", "big 1"]})
    state = openspiel.load("big-small", chips=1000).imagine(engine.view(), 0)
    assert state.view().key() == engine.view().key()

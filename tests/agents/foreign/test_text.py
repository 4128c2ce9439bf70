import asyncio
import itertools
import runpy
import shutil
import threading
import time
from urllib.error import HTTPError, URLError

import gymnasium
import numpy as np
import pytest
import torch
from scipy import stats

from cardhall import AgentError, InputError, agents, records
from cardhall.agents.foreign.text import find_move
from cardhall.envs import big2
from cardhall.train import arena
from tests.chat import chat_server, last_move, legal_in
from tests.games import ROOT


def big2_view(table="4D"):
    engine = big2.Engine(players=2)
    engine.reset(options={"position": {"hands": ["3D 3S 9H TC KD KS AS 2S", "5C"], "table": table}})
    return engine.view()


def found(reply, view):
    return view.move_text(find_move(reply, view, view.readable()))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Ah, as you wish, that was a sad deal.", "does not end with"),
        ("Move: 9H (or KD)", "not clear"),
        ("Pass is fine too. Move: 3D", "3D does not beat 4D"),
        ("I play QH", "does not hold QH"),
        ("Move: 9H TC", "9H TC is no set"),
    ],
)
def test_a_reply_without_one_legal_move_gets_the_reason(reply, reason):
    with pytest.raises(InputError, match=reason):
        found(reply, big2_view())


def test_it_asks_again_with_the_reason_and_then_plays_the_fallback():
    prompts, view = [], big2_view()

    def stubborn(prompt):
        prompts.append(prompt)
        return "3D"

    assert agents.from_text(stubborn, tries=2).choose(view)[0] in view.legal.moves
    assert len(prompts) == 2
    assert prompts[0] == view.readable().prompt()
    assert "3D does not beat 4D" in prompts[1].removeprefix(prompts[0])
    (move,) = agents.from_text(stubborn, fallback=lambda turn: turn.legal[-1]).choose(view)
    assert view.move_text(move) == "2S"


def test_a_match_counts_retries_and_fallbacks_and_never_asks_on_a_forced_turn():
    prompts = []

    def slow_learner(prompt):
        prompts.append(prompt)
        return last_move(prompt) if "refused" in prompt and "To beat" in prompt else "Hmm."

    score = arena.evaluate("big2", agents.from_text(slow_learner, tries=2), "lowest", 8)
    first = [each for each in prompts if "refused" not in each]
    leads = [each for each in first if "To beat" not in each]
    assert min(len(legal_in(each)) for each in prompts) > 1
    assert score.details["asked"].mean == score.details["retries"].mean == len(first) / 8
    assert score.details["fallbacks"].mean == len(leads) / 8 > 0
    assert score.as_dict()["fallback_rate"] == len(leads) / len(first)
    facing = arena.evaluate("big2", "lowest", agents.from_text(lambda prompt: None, tries=1), 8)
    assert facing.details["opponent_fallback_rate"].mean == 1
    assert "fallback_rate" not in facing.details


@pytest.mark.parametrize("game", ["big2", "big-small"])
def test_the_numbers_are_the_same_however_many_play_at_once(game):
    async def uneven(prompt):
        await asyncio.sleep(hash(prompt) % 3 / 1000)
        return last_move(prompt)

    one, many = (
        arena.evaluate(game, agents.from_text(ask, at_once=at_once, name="bot"), "random", 16)
        for ask, at_once in ((last_move, 1), (uneven, 32))
    )
    assert one == many


def test_it_scores_like_a_plain_function_that_makes_the_same_moves():
    text = arena.evaluate("big2", agents.from_text(last_move), "greedy", 12, preset="taiwan")
    plain = arena.evaluate("big2", lambda turn: turn.legal[-1], "greedy", 12, preset="taiwan")
    assert text.deals.payoffs.tolist() == plain.deals.payoffs.tolist()


def test_as_many_replies_are_awaited_as_it_allows_and_no_more():
    waiting, most, full = 0, 0, asyncio.Event()

    async def ask(prompt):
        nonlocal waiting, most
        waiting += 1
        most = max(most, waiting)
        if waiting == 6:
            full.set()
        await full.wait()
        await asyncio.sleep(0.001)
        waiting -= 1
        return last_move(prompt)

    score = arena.evaluate("big2", agents.from_text(ask, at_once=6, timeout=60), "lowest", 12)
    assert (most, score.details["timeouts"].mean) == (6, 0)


def test_the_default_fallback_is_uniform_and_says_once_that_it_moved(caplog):
    view = big2_view()[np.zeros(900, int)]
    agent = agents.load("big2", agents.from_text(lambda prompt: "", tries=1), seed=0)
    moves = np.concatenate([agent.choose(view[:450]), agent.choose(view[450:])])
    counts = [np.count_nonzero(moves == move) for move in view.legal[0]]
    assert stats.chisquare(counts).pvalue > 0.001
    assert caplog.text.count("a fallback moved") == 1


class APITimeoutError(Exception):
    """As a client's own, which is no `TimeoutError`."""


async def never(prompt):
    await asyncio.Event().wait()


def raising(error):
    def ask(prompt):
        raise error

    return ask


@pytest.mark.parametrize(
    "ask", [never, raising(APITimeoutError()), raising(URLError(TimeoutError()))]
)
def test_a_late_reply_counts_as_a_try_and_an_outage_stops_the_match(ask):
    agent = agents.from_text(ask, tries=2, timeout=0.01 if ask is never else 60)
    score = arena.evaluate("big-small", agent, "counter", 4, rounds=1)
    assert [score.details[name].mean for name in ("asked", "timeouts", "fallbacks")] == [1, 2, 1]
    with pytest.raises(AgentError, match="no reply on 5 turns in a row"):
        arena.evaluate("big-small", agent, "counter", 40)


@pytest.mark.parametrize("at_once", [1, 8])
def test_no_move_of_an_outage_is_left_in_the_resumed_match(tmp_path, at_once):
    def ask(prompt):
        calls.append(prompt)
        return raising(TimeoutError())(prompt) if len(calls) > last_call else last_move(prompt)

    def match(**options):
        agent = agents.from_text(ask, at_once=at_once)
        return arena.evaluate("big2", agent, "random", 24, record=tmp_path / "g.jsonl", **options)

    calls, last_call = [], 90
    with pytest.raises(AgentError, match="no reply"):
        match()
    last_call = 10**9
    assert match(resume=True) == arena.evaluate(
        "big2", agents.from_text(last_move, name="ask"), "random", 24
    )
    assert [each.played_for for each in records.read(tmp_path / "g.jsonl")] == [[]] * 24


@pytest.mark.parametrize("is_async", [False, True])
def test_a_seed_fixes_what_calls_that_run_side_by_side_draw_with_torch(is_async):
    def ask(prompt):
        logits = torch.randn_like(torch.zeros(len(legal := legal_in(prompt))))
        time.sleep(np.random.default_rng().random() / 1000)
        return legal[torch.distributions.Categorical(logits=logits).sample()]

    async def ask_later(prompt):
        first = torch.randint(2, ())
        await asyncio.sleep(np.random.default_rng().random() / 1000)
        return ask(prompt) if first else legal_in(prompt)[0]

    def payoffs(at_once):
        agent = agents.from_text(ask_later if is_async else ask, at_once=at_once)
        return arena.evaluate("big2", agent, "lowest", 8).deals.payoffs.tolist()

    state = torch.get_rng_state()
    assert payoffs(1) == payoffs(8)
    assert torch.equal(state, torch.get_rng_state())


def test_turns_that_hang_among_answered_ones_are_no_outage():
    async def ask(prompt):
        calls.append(prompt)
        return await never(prompt) if len(calls) <= 8 else last_move(prompt)

    calls = []
    score = arena.evaluate("big2", agents.from_text(ask, 1, timeout=1), "lowest", 16)
    assert score.details["fallbacks"].mean * 16 == 8


def test_a_late_call_keeps_its_place_until_it_returns():
    def ask(prompt):
        running.append(prompt)
        counts.append(len(running))
        time.sleep(1 if len(counts) == 1 else 0)
        running.pop()
        return last_move(prompt)

    running, counts = [], []
    agent = agents.from_text(ask, at_once=1, timeout=0.5)
    score = arena.evaluate("big-small", agent, "counter", 4, rounds=2)
    assert (max(counts), score.details["timeouts"].mean * 4) == (1, 1)


def test_calls_that_never_return_stop_the_match(monkeypatch):
    monkeypatch.setattr("cardhall.agents.foreign.text._SHORTEST_PATIENCE", 0)
    end = threading.Event()
    agent = agents.from_text(lambda prompt: end.wait(), at_once=2, timeout=0.01)
    with pytest.raises(AgentError, match="never returned"):
        arena.evaluate("big2", agent, "lowest", 8)
    end.set()


def test_waiting_for_a_server_with_one_slot_is_no_timeout():
    async def ask(prompt):
        async with slot:
            await asyncio.sleep(0.05)
        return last_move(prompt)

    slot = asyncio.Lock()
    agent = agents.from_text(ask, timeout=0.6)
    agent.choose(big2_view()[np.zeros(24, int)])
    assert not any(each.timeouts for each in agent.policy.latest)


def test_a_busy_server_is_asked_again_but_not_for_ever():
    def ask(prompt):
        if next(refusals, False):
            raise HTTPError("", 429, "Too Many Requests", {"Retry-After": "0"}, None)
        return last_move(prompt)

    refusals = iter([True] * 4)
    score = arena.evaluate("big2", agents.from_text(ask, tries=1), "lowest", 8)
    assert score.details["fallbacks"].mean == 0
    refusals = itertools.repeat(True)
    with pytest.raises(AgentError, match="429"):
        arena.evaluate("big2", agents.from_text(ask), "lowest", 8)


def test_a_client_that_belongs_to_another_loop_gets_the_remedy():
    async def ask(prompt):
        event.clear()
        asyncio.get_running_loop().call_soon(event.set)
        await event.wait()

    event = asyncio.Event()
    asyncio.run(ask(""))
    with pytest.raises(AgentError, match="give the agent a new client"):
        arena.evaluate("big2", agents.from_text(ask), "lowest", 8)


def test_a_record_keeps_the_replies_and_marks_the_fallbacks_moves(tmp_path):
    def ask(prompt):
        return last_move(prompt) if "To beat" in prompt else "\u597d" * 99_000

    agent = agents.from_text(ask, tries=2)
    score = arena.evaluate("big2", "lowest", agent, 4, record=tmp_path / "g.jsonl", players=2)
    games = [record for record, _ in records.replay(tmp_path / "g.jsonl")]
    marked = sum(len(each.played_for) for each in games)
    assert marked == score.details["opponent_fallbacks"].mean * 4 > 0
    for record in games:
        for number, replies in record.replies.items():
            turn = records.restore(record, number).view().readable()
            assert (number in record.played_for) == (not turn.table) == (len(replies) == 2)
            assert agents.read_move(turn, replies[-1]) in (None, record.moves[number])


def test_an_envs_records_mark_the_moves_of_an_opponents_fallback(tmp_path):
    opponent = agents.from_text(lambda prompt: "7", tries=1)
    options = {"opponents": opponent, "record": tmp_path / "g.jsonl", "rounds": 2}
    env = gymnasium.make("cardhall/BigSmall-v0", **options)
    for seed in (0, 0, 1, 2, 3):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
    games = list(records.read(tmp_path / "g.jsonl"))
    assert len(games) == 5
    for record in games:  # it plays its card itself, and the fallback makes its call
        assert record.played_for == ([3] if record.moves[0] == "7" else [1])


def test_every_form_of_a_result_tells_of_a_fallback():
    agent = agents.from_text(lambda prompt: "7", name="seven")
    match = {"games": 4, "rounds": 2}
    score = arena.evaluate("big-small", "kelly", agent, **match)
    pair = arena.compare("big-small", "kelly", agent, "random", **match)
    field = arena.tournament("big-small", ["kelly", agent], **match)
    scores = arena.Scores("", {"a": score})
    shown = [form for each in (score, pair, field, scores) for form in (each, each.table())]
    for each in (*shown, scores.plot().get_supxlabel(), field.heat_map().get_supxlabel()):
        assert "a fallback made 50.0% of the choices of seven" in " ".join(str(each).split())
    assert pair.as_dict()["other_fallback_rate"] == 0.5


@pytest.mark.parametrize("form", ["agent", "make"])
def test_an_agent_from_a_file_keeps_the_name_that_it_was_given(tmp_path, form):
    (tmp_path / "model.py").write_text(
        "from cardhall.agents import from_text\n"
        "make = lambda: from_text(lambda prompt: 'pass', name='mine')\n"
        "agent = make()\n"
    )
    given = f"{tmp_path / 'model.py'}:{form}"
    score = arena.evaluate("big2", given, given, 4, players=2, record=tmp_path / "g.jsonl")
    assert (score.agent, score.against) == ("mine", "mine")
    assert sorted(next(records.read(tmp_path / "g.jsonl")).names) == ["mine#1", "mine#2"]


def test_it_plays_inside_a_running_event_loop():
    async def notebook():
        return agents.from_text(last_move).choose(big2_view())

    assert big2.move_text(asyncio.run(notebook())[0]) == "2S"


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda prompt: 1 / 0, r"ZeroDivisionError.*test_text\.py"),
        (lambda prompt: {}, "must be text"),
    ],
)
def test_a_failure_to_reply_stops_the_match(ask, cause):
    with pytest.raises(AgentError, match=cause):
        arena.evaluate("big2", agents.from_text(ask), "lowest", 8)


@pytest.mark.parametrize(
    "options", [{"tries": 0}, {"at_once": 0}, {"timeout": -1}, {"fallback": "x"}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(InputError):
        agents.from_text(last_move, **options)


def test_the_example_plays_through_a_chat_completions_server(monkeypatch, tmp_path):
    example = shutil.copy(ROOT / "examples/chat_agent.py", tmp_path)  # a file is imported only once
    with chat_server(monkeypatch) as requests:
        score = arena.evaluate("big2", f"{example}:agent", "lowest", 8)
    assert set(requests) == {("/v1/chat/completions", "Bearer key", "stand-in")}
    assert score.payoff == arena.evaluate("big2", lambda turn: turn.legal[-1], "lowest", 8).payoff


def test_the_example_refuses_an_odd_key_without_quoting_it(monkeypatch):
    for name, value in {"URL": "", "MODEL": "", "API_KEY": "made\nup"}.items():
        monkeypatch.setenv(f"CHAT_{name}", value)
    with pytest.raises(ValueError, match=r"^CHAT_API_KEY holds a character that no key has$"):
        runpy.run_path(str(ROOT / "examples/chat_agent.py"))

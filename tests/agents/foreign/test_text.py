import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cardhall import AgentError, InputError, agents
from cardhall.agents.foreign.text import find_move
from cardhall.envs import big2
from cardhall.train import arena
from tests.games import ROOT


def legal_in(prompt):
    return prompt.split("Legal moves\n")[1].split("\n\n")[0].splitlines()


def last_move(prompt):
    return f"Let me think.\nMove: {legal_in(prompt)[-1]}"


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

    assert agents.from_text(stubborn, tries=2).choose(view).tolist() == [big2.PASS]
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


async def never(prompt):
    await asyncio.Event().wait()


@pytest.mark.parametrize("ask", [never, lambda prompt: time.sleep(5)])
def test_a_reply_that_is_late_counts_as_a_try(ask):
    agent = agents.from_text(ask, tries=2, timeout=0.01)
    score = arena.evaluate("big-small", agent, "counter", 4, rounds=2)
    assert [score.details[name].mean for name in ("asked", "timeouts", "fallbacks")] == [2, 4, 2]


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


def test_the_example_plays_through_a_chat_completions_server(monkeypatch):
    requests = []

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body["model"]))
            message = {"role": "assistant", "content": last_move(body["messages"][-1]["content"])}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CHAT_URL", f"http://127.0.0.1:{server.server_port}/v1/chat/completions")
        monkeypatch.setenv("CHAT_MODEL", "stand-in")
        monkeypatch.setenv("CHAT_API_KEY", "key")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            score = arena.evaluate("big2", f"{ROOT / 'examples/chat_agent.py'}:agent", "lowest", 8)
        finally:
            server.shutdown()
    assert set(requests) == {("/v1/chat/completions", "Bearer key", "stand-in")}
    assert score.payoff == arena.evaluate("big2", lambda turn: turn.legal[-1], "lowest", 8).payoff

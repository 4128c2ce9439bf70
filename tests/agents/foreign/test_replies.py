import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall.agents import read_move
from cardhall.envs import big2, big_small


def big2_turn():
    engine = big2.Engine(players=2)
    hands = ["3D 3S 5S 6H 8D 8H TC JS QC QH AS 2H", "5C 9D"]
    engine.reset(options={"position": {"hands": hands}})
    return engine.view().readable()


def big_small_turn(*moves):
    engine = big_small.Engine(seed=0)
    engine.reset(options={"moves": list(moves)})
    return engine.view().readable()


LEAD, CONTESTER, BETTOR = big2_turn(), big_small_turn(), big_small_turn(3)
WRAPPINGS = [
    "X",
    "\ufeff X.\r\n",
    "Move: X",
    "The 2H is too dear, with 10 chips.\n\n**Move:** `X`",
    "### Final Answer\nX",
    "**Final answer**: **X**",
    "Best move:\n\n```text\nX\n```",
    "Here is my move: 'X'",
    "Move: [X]",
    "Move: 2H\nOn second thought, final answer: X",
    "Move: ~~2H~~ X",
    "Move: X (my best chance)",
    "Move: X - it is cheap",
    "Move: X\n\nReason: 2H, 5 and big 1 are worse, but only just.",
    "Move: X<|im_end|>",
    "Move\uff1aX",
    "I'll play X.",
    "It is close, so I\u2019ll go with **X** because it is cheap!",
    "The answer is X.",
    "Next move: X",
    "X (my best)",
    "Based on this, I'd play X here.",
    "Final move - <X> ✅",
    "Move: (X)。",
    "<final>X</final>",
    r"\boxed{X}",
    r"Move: $\boxed{\text{X}}$.",
    "The final answer is:\n\\[\n\\boxed{\\textbf{Move: X}}\n\\]",
    r"Move: \(\mathrm{X}\)",
    "<answer>\nX\n</answer>",
    '```json\n{"why": "Move: 2H is bad", "Move": "X", "other": {"move": "2H"}}\n```',
    "{'action': 'X'}",
    "<think>Move: 2H</think>X",
    "Move: 2H? No.</think>\nX",
    "```thinking\nMove: 2H\n```\nX",
    "<internal_monologue>Move: 2H</internal_monologue><result>X</result>",
    "After careful analysis, the optimal move is X.",
    "After considering the options, I'll go ahead and play X.",
    "I'm playing X.",
    "Conclusion: play X",
    "Move -> «X» 🃏",
    "Move: X\n\n### Reasoning\nIt is cheap, but so is 2H.",
    '{"bestMove": "X",}',
    '{"move": "2H", "final_answer": "X"}',
    '{"name": "play", "arguments": {"move": "X"}}',
    "[THINK]I'll play 2H.[/THINK]X",
    "Move: X\n<reasoning>Move: 2H</reasoning>",
    "<thinking><reflection>a</reflection>Move: 2H</thinking>X",
    "<|begin_of_thought|>Move: 2H<|end_of_thought|><|begin_of_solution|>X<|end_of_solution|>",
    "◁think▷Move: 2H◁/think▷X",
    "<|channel|>analysis<|message|>Move: 2H<|end|><|channel|>final<|message|>X<|return|>",
]
MOVES = [(LEAD, "8D 8H"), (LEAD, "JS"), (CONTESTER, "7"), (BETTOR, "big 3")]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_move_is_read_in_each_usual_wrapping(wrapping):
    for turn, move in MOVES:
        assert read_move(turn, wrapping.replace("X", move)) == move


@pytest.mark.parametrize(
    "gap",
    [r"\ ", r"\,", r",\;", "~", r"\quad ", "\u202f", "\xa0", "&nbsp;", "、", "\n", "\n- ", " and "],
)
def test_no_gap_cuts_a_set_short(gap):
    for wrapping in ("Move: X", r"\boxed{X}", "I'll play X (a pair)"):
        assert read_move(LEAD, wrapping.replace("X", f"8D{gap}8H")) == "8D 8H"


@pytest.mark.parametrize(
    ("turn", "reply", "move"),
    [
        (LEAD, json.dumps({"move": ["8D", "8H"], "reason": "so the 2H stays"}, indent=2), "8D 8H"),
        (LEAD, r"\boxed{8\diamondsuit\ 8\heartsuit}", "8D 8H"),
        (LEAD, "I will play the 8♦️ and the 8♥️ to win the round.", "8D 8H"),
        (LEAD, "I'll play my jack of spades, keeping 2H.", "JS"),
        (LEAD, "6H, TC and JS all work.\n10c", "TC"),
        (LEAD, [{"type": "thinking", "text": "Move: 2H"}, {"type": "text", "text": "JS"}], "JS"),
        (LEAD, "Move: pair 8D 8H", "8D 8H"),
        (BETTOR, "Move: Big, stake 3", "big 3"),
        (CONTESTER, '{"move": 0}', "0"),
        (CONTESTER, "The dealer shows 5, so I'll play the 8.", "8"),
        (BETTOR, "I bet 3 chips on small.", "small 3"),
        (BETTOR, "Let's go small, all in!", "small 10"),
    ],
)
def test_a_move_is_read_in_any_spelling(turn, reply, move):
    assert read_move(turn, reply) == move


@pytest.mark.parametrize(
    ("turn", "reply"),
    [
        *[
            (LEAD, reply)
            for reply in [
                None,
                "Move: pass",
                "The 2H is too good to spend now.\nMove: pair of eights",
                "Move: JS\nFinal answer: the queens",
                "JS seems right",
                "Move: JS or 2H",
                "Move: JS?",
                "Move: 8D (paired with 8H)",
                "Move: QC, Q",
                "Move: 8D, and the other eight",
                "Move: JS\nWait, let me think again",
                "Move: JS\n2H is better.",
                "I'll play the 3s.",
                "If they pass, I'll play 2H.",
                "I'll play 2H. But then my queens would",
                "The opponent's last move: JS",
                "Options:\n- JS\n- 2H",
                "I must keep:\n2H",
                r"\boxed{8D} \boxed{8H}",
                r"\boxed{JS} or \boxed{2H}",
                r"\boxed{8D",
                '{"move": [\n"8D"',
                "<think>\nMove: 2H",
                "<think>a</think><Thinking>\nMove: 2H",
                "[THINK]I'll play 2H.",
                "<redacted_thinking>Move: 2H",
                "<reasoning_content>Move: 2H",
                "<planning>Move: 2H",
                "```thinking\nMove: 2H\n",
                "Let's pick JS. The opponent can answer with a king and I",
                "I'll play 3D first. Then, I'll play 2H.",
                "After winning this round, I'll play 2H.",
                "For example, Move: JS",
                "The highest card is\n2H",
                "Move: JS. Oops, I meant the queen.",
                "Move: JS\nScratch that.",
                "Move: 8D (pair)",
                "Move: 8D, together with the other eight",
                "\\boxed{8D}\n\\boxed{8H}",
                '{"move": "JS", "move": "2H"}',
                "<|channel|>analysis<|message|>Move: 2H",
            ]
        ],
        (CONTESTER, "There's a 60% chance that 10 works."),
        (CONTESTER, "Move: 7.5"),
        (CONTESTER, "Move: .5"),
        (CONTESTER, "Move: -3"),
        (CONTESTER, "Move: 7 - 2"),
        (BETTOR, "I call big with 10 chips behind, staking 2."),
        (BETTOR, "Move: big 1,000"),
        (BETTOR, "Move: big 10%"),
        (BETTOR, "I call big with 10 chips, staking 2."),
        (CONTESTER, "1. I look.\n2. I think.\n3."),
        (LEAD, "Move: pair 8D"),
        (LEAD, "JS (single)\n2H (single)"),
        (LEAD, "I'll play JS.\nNext move: 2H"),
        (BETTOR, "Move: big 2, make it 3"),
        (BETTOR, "Move: big 2 (all in)"),
        (CONTESTER, "7.\n8."),
        (CONTESTER, "Answer:\n1. First look at the dealer's card."),
        (CONTESTER, "The expected value is\n$$0$$"),
        (BETTOR, "Move: big 3\nStake: 5"),
        (CONTESTER, "If it is low, the move is 8"),
        (BETTOR, "Move: big 2*3"),
    ],
)
def test_a_doubtful_reply_has_no_move(turn, reply):
    assert read_move(turn, reply) is None


def test_any_games_moves_are_read_as_its_turn_lists_them():
    turn = SimpleNamespace(legal=["call_3", "bet 2"])
    replies = "**Move:** CALL_3", "I'll bet 2.", "Move: bet 2, call_3"
    assert [read_move(turn, each) for each in replies] == ["call_3", "bet 2", None]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=3) | st.sampled_from([*WRAPPINGS, "JS", "big", "3", "\n", "{"])))
def test_any_reply_gives_a_legal_move_or_none(parts):
    for turn in (LEAD, CONTESTER, BETTOR):
        assert read_move(turn, "".join(parts)) in (None, *turn.legal)

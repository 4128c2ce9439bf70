"""Reads the move that a reply ends on. It never guesses: a doubtful reply has no move.

Each pattern here is bounded or matches in one pass, so time is linear in the reply's length.
"""

import html
import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from cardhall.support.errors import InputError, brief

# Gives the move that all of a text names, spelled as in `turn.legal`, or raises an `InputError`.
Spell: TypeAlias = Callable[[str], str]

_LONGEST_ANSWER = 200  # characters
_MOST_MOVES_IN_A_REMARK = 20
_THOUGHT_TAG = re.compile(
    r"[<\[◁] ?\|?(?P<closes>/|end_(?:of_)?)?(?:\w{1,12}[:_-])?"
    r"(?P<name>think|thought|reason|reflect|scratch|analysis|monologue|plan|cot\b|rationale)"
    r"\w{0,12}(?:\s[^<>\n]{0,80})?\|?[>\]▷]"
    # The channels of gpt-oss, with and without their special tokens, and those of Gemma.
    r"|<\|channel\|?>(?:analysis|thought)|\Aanalysis(?=(?-i:[A-Z]))"
    r"|(?P<final><\|channel\|>final|assistantfinal|<channel\|>)",
    re.IGNORECASE,
)
_THOUGHT_FENCE = re.compile(r"(?si)```(?:think|thought|reason)\w{0,3}\n.*?(?:```|\Z)")
_JSON_START = re.compile(r"""\{\s*["'][^"'\n]{1,40}["']\s*:""")
_JSON_KEYS = (  # the first that an object has counts
    *("finalmove", "finalanswer", "move", "bestmove", "chosenmove"),
    *("answer", "action", "choice", "cards"),
)
_SUITS = {"diamond": "♦", "club": "♣", "heart": "♥", "spade": "♠"}
# Each wrapping, with what it becomes. A box, or an answer's tag, is a label.
_WRAPPINGS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"\r\n?|[\v\f\x85\u2028\u2029]|<br ?/?>", "\n"),
        (r"[\xad\u200b-\u200f\u2060\ufeff]|```(?:\w+(?=\n))?|~~[^~\n]{1,200}~~", ""),
        (r"\\(diamond|club|heart|spade)suit", lambda found: _SUITS[found[1].lower()]),
        (r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\}){1,200})\}", r". Move: \1; "),
        (
            r"<(?:final|(?:final_)?(?:move|answer|action))>|\[(?:move|answer)\]|<\|begin_of_box\|>",
            ". Move: ",
        ),
        (
            r"</(?:final|(?:final_)?(?:move|answer|action))>|\[/(?:move|answer)\]|<\|end_of_box\|>",
            "; ",
        ),
        (r"<\|[\w▁]{1,40}\|>|</?(?:b|i|p|s|em|strong|code|eos|end_of_turn)>", " "),
        (r"</?(?:u|output|response|result|solution)>", " "),
        (r"\\n\b", "\n"),
        (
            r"\\(?:text|math)(?:bf|rm|tt|it|sf)?\b"
            r"|\\(?:q?quad|displaystyle|rm|bf|emph|operatorname)\b|\\[ ,;:!()\[\]{}\\]",
            " ",
        ),
        (r"[*_`$~{}\"\u201c\u201d「」«»【】✅✔🃏🎴🎯🎲👍]|[^\S\n]", " "),
        (r" +", " "),
        (r"(?m:^) ?(?:(?:[-•>]|#{1,6}) )?| (?=[\n.,:;!])", ""),
        ("[\u2018\u2019]", "'"),
        ("。", ". "),
    ]
]
_SENTENCE_START = r"(?:^|(?<=\n)|(?<=[.!?;] ))"
_LABEL = re.compile(
    rf"(?:(?:{_SENTENCE_START}|(?<=, )|(?<=\bso ))(?:the |your )?|\b(?:my|(?=final )))"
    r" ?(?:(?:final|best|chosen|selected|optimal|correct|recommended) )?"
    r"(?:move|answer|action|choice|decision|play)"
    r"(?: ?(?:[:=→\u2014]|->)| - | (?:I choose )?(?:is|will be|would be)\b:?)"
    r"|(?<![a-z\d] )\b(?-i:Move):|(?:答案|出牌):",
    re.IGNORECASE,
)
_DECISION = re.compile(
    rf"(?:{_SENTENCE_START}(?:(?:ok|okay|i think) )?|(?<=, )|\b(?:so|therefore|thus|hence),? )"
    r"(?:I(?:'ll|'d| will| would|(?:'m| am)(?: going to)?| (?:choose|(?:have )?decided?) to)?"
    r"|let's)(?: go ahead and)? "
    r"(?=(?:play(?:ing)?|pass|choose|pick|select|lead|call|bet|stake|go)\b)",
    re.IGNORECASE,
)
# Only where there is no other, as it may be a plan for the turn after this one.
_LOOSE_LABEL = re.compile(
    rf"{_SENTENCE_START}(?:(?:my )?next move(?::| is\b)|(?:conclusion|output|response):)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:if|when|unless|once|later|next|otherwise|normally|example"
    r"|after(?! (?:careful|consider|analy|review|evaluat|weigh|think|look)))\b[^.!?\n]*[,:] \Z",
    re.IGNORECASE,
)
# In "my 3s" there is a plural, and no spade.
_LEAD_IN = re.compile(
    r"(?:I(?:'ll| will)? )?(?:(?:to )?(?:play(?:ing)?|choose|pick|select|lead|call|bet|stake|go)"
    r"(?: with| for)?:?\s)?(?:(?:the|my) )?(?:card )?",
    re.IGNORECASE,
)
_SIZES = {"single": 1, "pair": 2, "triple": 3, "straight": 5, "flush": 5, "full house": 5}
_KIND = re.compile(rf"(?:a )?({'|'.join(_SIZES)}):? ", re.IGNORECASE | re.ASCII)
_KIND_REMARK = re.compile(
    rf"(?:as )?(?:a )?({'|'.join(_SIZES)})(?:[.)]|\Z)", re.IGNORECASE | re.ASCII
)
_PLURAL = re.compile(r"\b(?:[Tt]he|[Mm]y) (?:10|\w)s\b|\d's\b")
_LIST_ITEM = re.compile(r"\s*\n\d+\. \w")
_UNFINISHED = re.compile(
    r"\b(?:is|are|be|not|never|to|of|than|or|and|with|the|my|play|avoid|keep|save)\Z", re.IGNORECASE
)
_REMARK_START = re.compile(
    r"\n|[.,;!](?= )|[(\u2013\u2014]| (?:-|because|since|as|to|which) | (?:here|now)\b",
    re.IGNORECASE,
)
_PLAN_STEP_END = re.compile(rf"{_REMARK_START.pattern}| first\b", re.IGNORECASE)
_REMARK_WORD = re.compile(
    r"(?!(?i:and|or|(?:along |together )?with|plus|if|unless|no|not sure)\b)"
    r"(?:I\b|[Aa] |[^\W\d]{2})"
)
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|actually|however|but|maybe|perhaps|hmm+|second thought|correction)\b|\?"
    r"|\b(?:illegal|bad|wrong|mistake|oops|sorry|I meant?|alternatively|instead(?! of))\b"
    r"|\b(?:scratch|make) that\b",
    re.IGNORECASE,
)
_SET_ASIDE = re.compile(
    r"\b(?:keep\w*|sav\w+|beat\w*|rather than|instead of)(?: the| my)? $", re.IGNORECASE
)
_OTHER_STAKE = re.compile(r"\b(?:to|it|stak\w+|bet\w*):? (\d+)|\b(all.in)\b", re.IGNORECASE)
_REASON = re.compile(
    r"(?im)\b(?:reason|reasoning|explanation|rationale|why):"
    r"|^(?:reasoning|explanation)$"
)


def read_move(turn: Any, reply: str | None) -> str | None:
    """The one of `turn.legal` that a reply gives as its final answer, or else None."""
    with suppress(InputError):
        move = final_answer(turn, text_of(reply))
        return move if move in turn.legal else None
    return None


def text_of(reply: object) -> str:
    """Servers give None for a refusal, and some give a list of parts, thoughts among them."""
    if isinstance(reply, list | tuple):
        return "".join(each if isinstance(each, str) else _text_part(each) for each in reply)
    if not isinstance(reply, str | int | None):
        raise TypeError(f"a reply must be text, not {brief(reply)}")
    return "" if reply is None else str(reply)


def _text_part(part: object) -> str:
    fields = part if isinstance(part, dict) else getattr(part, "__dict__", {})
    if "type" not in fields and "text" not in fields:
        raise TypeError(f"a reply must be text, and one part of it is {brief(part)}")
    is_answer = fields.get("type", "text") in ("text", "output_text") and not fields.get("thought")
    return str(fields.get("text") or "") if is_answer else ""


def final_answer(turn: Any, reply: str, spell: Spell | None = None) -> str:
    """The move that a reply ends on, legal or not; or an `InputError` with the reason why not."""
    spell = getattr(turn, "spell", None) or _among_legal(turn, spell)
    text = _unwrapped(_json_as_label(_without_thoughts(reply)))
    found = (list(each.finditer(text)) for each in (_LABEL, _DECISION, _LOOSE_LABEL))
    if not (marks := next(filter(None, found), None)):
        return _last_line(text, turn, spell)
    if _CONDITION.search(text, max(marks[-1].start() - _LONGEST_ANSWER, 0), marks[-1].start()):
        raise InputError("its move depends on a condition")
    answer, is_labelled = text[marks[-1].end() :], marks[-1].re is not _DECISION
    # A thought whose tag was in the prompt, and which the token limit cut off, has no full stop.
    if _LIST_ITEM.match(answer) or (
        not is_labelled
        and ". " in answer
        and answer[-1].isalnum()
        and not _move_or_none(answer, spell)
    ):
        raise InputError('it does not end with "Move: " and a move')
    move = _opening_move(answer.lstrip(), turn, spell)
    if len(marks) > 1:
        earlier = text[marks[-2].end() : marks[-1].start()]
        if _rival(earlier, is_labelled, spell) not in (None, move):
            raise InputError("it gives several answers")
    return move


def _rival(earlier: str, is_labelled: bool, spell: Spell) -> str | None:
    """The move of the answer before the last, if the last does not clearly replace it."""
    if not is_labelled:  # "I'll play 3D. Then, I'll play 2H" is a plan
        return _move_or_none(_PLAN_STEP_END.split(earlier, maxsplit=1)[0], spell)
    if "\n" in earlier and ";" not in earlier:  # a box has ended in a semicolon
        return None
    return _move_or_none(earlier.strip(" .,;\n").removesuffix("or"), spell)


def _without_thoughts(reply: str) -> str:
    """A thought's end may lack its start, which was in the prompt; or the thought may never end."""
    kept: list[str] = []
    start, inside = 0, None
    reply = _THOUGHT_FENCE.sub("", reply)
    for tag in _THOUGHT_TAG.finditer(reply):
        name = (tag["name"] or "channel").lower()
        if not (tag["closes"] or tag["final"]):
            if inside is None:
                kept.append(reply[start : tag.start()])
                inside = name
        elif inside in (None, name):
            kept = kept if inside else []
            start, inside = tag.end(), None
    return "\n".join(kept if inside else [*kept, reply[start:]])


def _json_as_label(text: str) -> str:
    if not (opening := _JSON_START.search(text)):
        return text
    end = text.rfind("}", opening.start()) + 1 or len(text)
    written, answer = text[opening.start() : end], "?"  # which reads as no move
    with suppress(ValueError, RecursionError, StopIteration):
        written = re.sub(r",\s?}\Z", "}", written if '"' in written else written.replace("'", '"'))
        fields = json.loads(written, strict=False, object_pairs_hook=_json_fields)
        if isinstance(fields.get("arguments"), dict):  # the call of a tool
            fields = fields["arguments"]
        value = next(fields[key] for key in _JSON_KEYS if key in fields)
        answer = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{text[: opening.start()]}\nMove: {answer}\n{text[end:]}"


def _json_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {re.sub(r"[ _-]", "", key.lower()): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("a key is given twice")
    return fields


def _unwrapped(text: str) -> str:
    text = unicodedata.normalize(
        "NFKC", re.sub(r"&#?\w{1,8};", lambda m: html.unescape(m[0]), text)
    )
    for pattern, plain in _WRAPPINGS:
        text = pattern.sub(plain, text)
    return text.strip()


def _among_legal(turn: Any, spell: Spell | None) -> Spell:
    """For a game whose turns cannot read a move."""
    legal = {_unwrapped(move).lower(): move for move in turn.legal}

    def spelled(text: str) -> str:
        if text.lower() in legal:
            return str(legal[text.lower()])
        if spell is None:
            raise InputError(f"{brief(text)} is no legal move")
        return spell(text)

    return spelled


def _whole_move(text: str, spell: Spell) -> str:
    text = text.lstrip(" \n'[").rstrip(" \n.,;!']")
    if text[:1] + text[-1:] in ("()", "<>"):
        text = text[1:-1]
    if _PLURAL.search(text[:_LONGEST_ANSWER]):
        raise InputError(f"{brief(text)} may be a plural")
    with suppress(InputError):
        return spell(text)
    text = _LEAD_IN.sub("", text, count=1)
    if not (kind := _KIND.match(text)):
        return spell(text)
    if len((move := spell(text[kind.end() :])).split()) != _SIZES[kind[1].casefold()]:
        raise InputError(f"{move} is no {kind[1]}")
    return move


def _move_or_none(text: str, spell: Spell) -> str | None:
    with suppress(InputError):
        return _whole_move(text, spell)
    return None


def _last_line(text: str, turn: Any, spell: Spell) -> str:
    """All of a text, or its last line if that does not go on from the one before."""
    if move := _move_or_none(text, spell):
        return move
    before, _, line = text.rpartition("\n")
    previous = before.rstrip().rpartition("\n")[2]
    if previous.endswith((*".!?)",)):
        goes_on: object = _move_or_none(previous.partition("(")[0], spell)
    else:
        last_word = previous[-20:].rpartition(" ")[2]
        goes_on = previous and (
            not previous[-1].isalnum()
            or _UNFINISHED.match(last_word)
            or _move_or_none(last_word, spell)
        )
    is_list_item = re.fullmatch(r"\d+\.", line) and re.search(r"(?m)^\d+\. ", before)
    if not (goes_on or is_list_item) and _move_or_none(line.partition("(")[0], spell):
        return _opening_move(line, turn, spell)
    raise InputError('it does not end with "Move: " and a move')


def _opening_move(text: str, turn: Any, spell: Spell) -> str:
    """The move that is all of a text, but for a remark after it that casts no doubt on it."""
    ends = [each.start() for each in _REMARK_START.finditer(text, 0, _LONGEST_ANSWER)]
    for end in reversed([*ends, len(text)]):
        if move := _move_or_none(text[:end], spell):
            if _casts_doubt(text[end:], move, turn, spell):
                raise InputError("it goes on after its move, so the move is not clear")
            return move
    _whole_move(text.partition("\n")[0], spell)  # raises what is wrong with it
    raise InputError("its move is not clear")


def _casts_doubt(remark: str, move: str, turn: Any, spell: Spell) -> bool:
    """Whether it may carry on the move, take it back, or give another."""
    if not (words := remark.lstrip(" \n.,;!(-\u2013\u2014")):
        return False
    if not hasattr(turn, "moves_in"):
        return not remark.lstrip(" .;!").startswith("\n") or bool(_SECOND_THOUGHTS.search(words))
    words = _REASON.split(words, maxsplit=1)[0]
    if (kind := _KIND_REMARK.match(words)) and _SIZES[kind[1].lower()] != len(move.split()):
        return True
    named = turn.moves_in(words)
    if " " in move and move[-1].isdigit():  # a call, whose stake may be changed on its own
        stakes = _OTHER_STAKE.finditer(words)
        named |= {each.start(): f"{move.split()[0]} {each[1] or each[2]}" for each in stakes}
    if _SECOND_THOUGHTS.search(words) or (words and not _REMARK_WORD.match(words) and not named):
        return True
    return len(named) > _MOST_MOVES_IN_A_REMARK or any(
        _move_or_none(other, spell) != move
        and not _SET_ASIDE.search(words, max(start - 20, 0), start)
        for start, other in named.items()
    )

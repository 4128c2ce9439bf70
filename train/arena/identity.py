"""Tells whether a resumed match, and its agents, are those that began it.

A label does not: all the networks of a sweep may share one. Nor does all of an agent's state, as it
may count its calls, or have had a fault mended. So weights are compared, and then play. Asking a
text agent has a price, so its play is compared only if its code or a whole number has changed.
"""

import dis
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.foreign.asking import Answer
from cardhall.agents.foreign.programs import ProgramPolicy
from cardhall.agents.foreign.text import TextPolicy
from cardhall.agents.loading import SECOND_RELEASE_VERSIONS
from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.duplicate import Match, MatchTask, TaskResult, TaskStoppedError, play_task
from cardhall.train.arena.journal import Description
from cardhall.train.arena.text_games import play_text_games

Traits = dict[str, int]  # checksums by name, so that no text of the user's is stored

Answers = dict[tuple[int, ...], Answer]  # as in `KeptAnswers`

# Traits whose names begin so may change, if the agent still plays the same.
_CODE, _SETTING = "code", "setting "
_ANSWERS_COMPARED = 24
_DEEPEST, _MOST_VALUES, _SAMPLED = 8, 20_000, 2**14
# After an outage, the same model may be reached in another way.
_HOW_TO_CONNECT = re.compile(
    r"key|token(?!s|iz)|secret|auth|url|host|(?:^|_)port$|header|time|second|delay|retr(?:y|ies)",
    re.IGNORECASE,
)


def describe(
    match: Match, agents: Sequence[ArenaAgent], deals: int, batch: int, precision: float | None
) -> Description:
    texts = [each.reads_text for each in agents]
    options = {
        "game": match.game.name,
        "rules": match.rules,
        "agents": ", ".join(match.names),
        "pairings": match.pairings,
        "seed": int(match.seed),
        "games": deals * match.rules.players,
        "batches of": batch,
        "precision": precision,
        "reduce_variance": match.luck is not None,
        "text agents": texts,
    }
    files = (each.saved for each in agents if each.saved is not None)
    weights = [path / "agent.safetensors" if path.is_dir() else path for path in files]
    labels = tuple(
        name if name.startswith(each.label) else each.label
        for name, each in zip(match.names, agents, strict=True)
    )
    format_1_options = (
        (match.game.name, match.rules, match.pairings, int(match.seed), labels),
        ((deals, batch), precision, match.luck is not None),
        texts,
        [path.stat().st_mtime_ns for path in weights if path.exists()],
    )
    traits = [_traits_of(each) for each in agents]
    return Description(
        {name: str(value) for name, value in options.items()},
        format_1_options,
        SECOND_RELEASE_VERSIONS.get(match.game.name, {}),
        traits,
        partial(_steady_traits, agents, traits),
        partial(_what_changed, match, agents, traits),
    )


def _traits_of(each: ArenaAgent) -> Traits:
    policy = each.agent.policy
    if each.is_built_in:
        return _checksums({"version": each.exact_name})  # `champion` means the newest
    if isinstance(policy, ProgramPolicy):
        files = [shutil.which(policy.command[0]) or "", *policy.command[1:]]
        settings = {
            "command": policy.command,
            "timeout": (policy.timeout, policy.startup),
            "fallback": _code_checksum([policy.fallback]),
        }
        return _checksums(settings) | {_CODE: _files_checksum(policy.folder / f for f in files)}
    root = policy.ask if isinstance(policy, TextPolicy) else policy
    found = dict(islice(_values(root, "", set()), _MOST_VALUES))
    traits = {
        f"weights in {name}": checksum
        for name, value in found.items()
        if (checksum := _weights_checksum(value)) is not None
    }
    if isinstance(policy, TextPolicy):
        return traits | _text_traits(policy, found)
    if each.saved is not None:
        weights = each.saved / "agent.safetensors" if each.saved.is_dir() else each.saved
        return {"weights": _files_checksum([weights])}
    return traits | {_CODE: _files_checksum([user_path(each.label.rpartition(":")[0])])}


def _text_traits(policy: TextPolicy, found: dict[str, Any]) -> Traits:
    members = vars(type(getattr(policy.ask, "__self__", policy.ask)))
    own = {name: each for name, each in members.items() if not name.startswith("__")}
    own["__call__"] = members.get("__call__")
    found = dict(islice(_values(own, "", set()), _MOST_VALUES)) | found
    settings: dict[str, object] = {
        # A whole number may be no setting, as when it says after how many calls to stop.
        _SETTING * isinstance(value, int) + name: value
        for name, value in found.items()
        if isinstance(value, str | float | int)
        and not any(map(_HOW_TO_CONNECT.search, name.split(".")))
    }
    settings |= {"tries": policy.tries, "prompt version": policy.version}
    settings["fallback"] = _code_checksum([policy.fallback])
    return _checksums(settings) | {_CODE: _code_checksum(found.values())}


def _steady_traits(agents: Sequence[ArenaAgent], before: Sequence[Traits]) -> list[Traits]:
    """Without those of text agents that change in play, such as a count of their calls."""
    return [
        dict(old.items() & _traits_of(each).items()) if each.reads_text else old
        for each, old in zip(agents, before, strict=True)
    ]


def _what_changed(
    match: Match,
    agents: Sequence[ArenaAgent],
    now: Sequence[Traits],
    before: Sequence[Traits],
    finished: Iterable[TaskResult],
    answers: Answers,
) -> str | None:
    """The last three are from the journal."""
    mended = {}
    for index, (old, new) in enumerate(zip(before, now, strict=True)):
        changed = sorted(name for name in old.keys() & new.keys() if old[name] != new[name])
        if others := [each for each in changed if each != _CODE and not each.startswith(_SETTING)]:
            return f"{match.names[index]} has changed: its {others[0]}"
        if changed:
            mended[index] = changed[0]
    for index, trait in mended.items():
        if not _answers_the_same(match, agents, index, answers):
            return f"{match.names[index]} has changed its {trait}, and no longer plays as it did"
    # A program that seeds itself from the clock would seem changed, so only a mended one is tried.
    untried = {
        index
        for index, each in enumerate(agents)
        if not (each.is_built_in or each.saved or each.reads_text)
        and (index in mended or not isinstance(each.agent.policy, ProgramPolicy))
    }
    for result in finished if untried else ():
        seated = set(match.pairings[result.pairing])
        if (tried := seated & untried) and not any(agents[i].reads_text for i in seated):
            untried -= tried
            is_same = _plays_the_same(match, agents, result)
            if is_same is False or (is_same is None and tried & mended.keys()):
                names = " or ".join(match.names[index] for index in sorted(tried))
                return f"{names} no longer plays the finished games as it did"
    return None


def _plays_the_same(match: Match, agents: Sequence[ArenaAgent], kept: TaskResult) -> bool | None:
    """None if there is no telling, as when an agent draws numbers that the arena cannot seed."""
    task = MatchTask(range(kept.deals[0], kept.deals[-1] + 1), kept.pairing, kept.seat)

    def played(fetchers: list[Callable[[], Agent]]) -> dict[str, Any]:
        statistics = play_task(replace(match, recorded=False, luck=None), fetchers, task).statistics
        return {name: values.tolist() for name, values in statistics.items()}

    try:
        again = played([each.fetch for each in agents])
        if all(kept.statistics[name].tolist() == values for name, values in again.items()):
            return True
        uncopied: Any = [partial(getattr, each, "agent") for each in agents]
        return False if played(uncopied) == played(uncopied) else None
    except TaskStoppedError as stopped:
        if isinstance(stopped.error, InputError):
            return None
        raise stopped.error from None


@dataclass
class _Replay:
    """Stands in for the journal, and collects the answers that were not kept."""

    answers: Answers
    new: Answers = field(default_factory=dict)

    def add_answer(self, place: tuple[int, ...], answer: Answer) -> None:
        self.new[place] = answer


def _answers_the_same(
    match: Match, agents: Sequence[ArenaAgent], mended: int, kept: Answers
) -> bool:
    """Plays again the first few games that have both the mended agent and a text agent."""
    places = (place for place in kept if mended in match.pairings[place[1]])
    games = sorted({place[:3] for place in sorted(places)[:_ANSWERS_COMPARED]})
    tasks = (MatchTask(range(deal, deal + 1), pairing, seat) for deal, pairing, seat in games)
    replay = _Replay({} if agents[mended].reads_text else kept)
    for _ in play_text_games(replace(match, recorded=False, luck=None), agents, tasks, replay):
        pass
    before = {place[:4]: (place, answer.move) for place, answer in kept.items()}
    return all(
        before.get(place[:4]) in (None, (place, answer.move))
        for place, answer in replay.new.items()
    )


def _values(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """All that an agent can reach through its attributes and its variables, by name."""
    yield name, value
    if id(value) not in seen and name.count(".") < _DEEPEST:
        seen.add(id(value))
        parts = []
        with suppress(Exception):  # whatever the user's object holds may raise anything
            parts = list(islice(_parts(value).items(), _MOST_VALUES))
        for key, part in parts:
            yield from _values(part, f"{name}.{key}".lstrip("."), seen)


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, type | ModuleType):
        return {}
    if isinstance(value, FunctionType):
        code = value.__code__
        cells = zip(code.co_freevars, value.__closure__ or (), strict=True)
        defaults = zip(
            code.co_varnames[: code.co_argcount][::-1],
            (value.__defaults__ or ())[::-1],
            strict=False,
        )
        steps = chain.from_iterable(map(dis.get_instructions, _nested(code)))
        names = (each.argval for each in steps if each.opname == "LOAD_GLOBAL")
        used = {name: value.__globals__.get(name) for name in names}
        used |= value.__kwdefaults__ or {}
        return used | dict(defaults) | {name: cell.cell_contents for name, cell in cells}
    if isinstance(value, MethodType):
        return {"self": value.__self__, "method": value.__func__}
    if isinstance(value, partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if isinstance(value, dict):
        return {key: each for key, each in value.items() if isinstance(key, str)}
    if isinstance(value, list | tuple):
        return dict(enumerate(value[:_MOST_VALUES]))
    for network in (value, getattr(value, "policy", None)):  # without a model's training state
        if network is not None and hasattr(network, "state_dict"):
            return {name.replace(".", "/"): each for name, each in network.state_dict().items()}
    # Private attributes hold caches, which change in play.
    return {name: each for name, each in vars(value).items() if not name.startswith("_")}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _code_checksum(values: Iterable[object]) -> int:
    """Of the functions among these, wherever they stand in their files."""
    functions = (each for each in values if isinstance(each, FunctionType))
    steps = (
        (step.opname, sorted(map(ascii, value)) if isinstance(value, frozenset) else value)
        for function in functions
        for code in _nested(function.__code__)
        for step in dis.get_instructions(code)
        if not isinstance(value := step.argval, CodeType)
    )
    return zlib.crc32(ascii(list(steps)).encode())


def _weights_checksum(value: Any) -> int | None:
    """Of a spread of its numbers, if this is an array or a tensor of floats."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return zlib.crc32(value.flat[:: value.size // _SAMPLED + 1].tobytes())
    if type(value).__module__.startswith("torch"):
        with suppress(Exception):  # it may be no tensor, or have no numbers here
            spread = value.detach().flatten()[:: value.numel() // _SAMPLED + 1]
            return _weights_checksum(spread.cpu().float().numpy())
    return None


def _checksums(values: Mapping[str, object]) -> Traits:
    return {name: zlib.crc32(ascii(value).encode()) for name, value in values.items()}


def _files_checksum(paths: Iterable[Path]) -> int:
    checksum = 0
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    while data := file.read(2**20):
                        checksum = zlib.crc32(data, checksum)
    return checksum

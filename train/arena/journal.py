"""Keeps what a match has finished, so that one that stopped can carry on.

A journal is a file in the user's state folder, named for the match's options. It belongs to those
agents as they were, and to one process at a time. It is deleted when the match ends well.
"""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_state_path

from cardhall.agents.foreign.asking import Answer
from cardhall.envs.records import Writer
from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.train.arena.duplicate import TaskResult
from cardhall.train.arena.journal_file import Entry, JournalFile, Lock

_SECONDS_BEFORE_WRITING = 1.0  # a match that is over sooner needs no file
_BUSY = "another process is playing this match; let it end, or stop it"


class Withdrawal(NamedTuple):
    agent: int
    reason: str


@dataclass(frozen=True)
class Description:
    """What a journal knows a match by."""

    options: dict[str, str]  # all must be the same, and each is named if it is not
    format_1_options: object  # what journals of format 1 were named for
    format_1_versions: dict[str, int]  # what names such as `champion` meant in those
    traits: list[Any]  # of each agent
    steady_traits: Callable[[], list[Any]]  # those that play has not changed so far
    # From the traits, tasks and answers in a journal: how the agents differ now, if they do.
    what_changed: Callable[[list[Any], Iterable[TaskResult], Any], str | None]


class Journal:
    """For the matches of one call or command, which are played one after another."""

    def __init__(self, record: str | os.PathLike[str] | None, resume: bool) -> None:
        self.answers: dict[tuple[int, ...], Answer] = {}  # of text agents, in unfinished games
        self._record = None if record is None else user_path(record).absolute()
        self._resume = resume
        self._writer: Writer | None = None
        self._recorded: set[bytes] = set()  # lines in the record of games that will be played again
        self._folder = user_state_path("cardhall") / "matches"
        self._file: JournalFile | None = None
        self._keys_by_format: dict[int, list[str]] = {1: [], 2: []}  # of the matches so far
        self._keys = self._keys_by_format[2]
        self._matches: dict[str, Description] = {}  # by key
        self._has_new_answers = False  # in the current match
        self._payoffs: dict[str, dict[tuple[int, ...], list[int]]] = {}  # of each one's first tasks
        self._unwritten: list[Entry] = []
        self._began = time.monotonic()
        self._is_broken = False
        self._locks = ExitStack()

    def versions_before(self, first: Description) -> dict[str, int]:
        """What names meant when the call that is to be resumed began, with its `first` match."""
        keys = self._next_keys(first).values()
        for attempt in filter(_has_play, chain.from_iterable(map(self._attempts, keys))):
            implied = first.format_1_versions if attempt.format == 1 else {}
            # The latest hold, as an attempt that stopped before any play bound nothing.
            noted = [each["versions"] for each in attempt.entries() if "versions" in each]
            return dict(noted[-1] if noted else implied)
        return {}

    def begin(
        self, match: Description, versions: dict[str, int]
    ) -> Iterator[TaskResult | Withdrawal]:
        """Turns to a match, and gives what had happened in it before a stop."""
        options = _options_here(match)
        for version, key in self._next_keys(match).items():
            self._keys_by_format[version].append(key)
        self.answers = {}
        if self._file is None:
            self._open(match, options)
        elif self._resume and (change := self._change(self._file, self._keys, match, options)):
            raise _refusal(change, self._file)
        self._matches[self._keys[-1]], self._has_new_answers = match, False
        head = {"options": options, "traits": match.traits, "record": str(self._record)}
        self._append(head | {"versions": versions} | ({} if self._resume else self._record_size()))
        return self._earlier_play() if self._resume else iter(())

    def add(self, result: TaskResult) -> None:
        """The record comes first, as a resumed match looks for what it has beyond the journal."""
        self.record(result)
        entry = {
            "deals": [int(result.deals[0]), len(result.deals)],
            "pairing": result.pairing,
            "seat": result.seat,
            "statistics": result.statistics,
            "evidence": result.evidence,
        }
        self._note_payoffs(result)
        self._append(entry | self._record_size())

    def add_answer(self, place: tuple[int, ...], answer: Answer) -> None:
        kept = answer if self._record else answer._replace(replies=[""])
        self.answers[place] = kept
        if not self._has_new_answers:  # now as well as at a stop, as a kill gives no warning
            self._has_new_answers = True
            self._note_steady_traits()
        self._append({"place": place, "answer": kept})

    def add_withdrawal(self, withdrawal: Withdrawal) -> None:
        self._append({"withdrawal": withdrawal})

    def record(self, result: TaskResult) -> None:
        if self._writer is not None:
            self._writer.write_lines(line for line in result.lines if line not in self._recorded)
            self._recorded.difference_update(result.lines if self._recorded else ())

    def keep(self) -> bool:
        """For a match that stopped. Returns whether it can be resumed."""
        self._note_steady_traits()
        self._write()
        return not self._is_broken

    def discard(self) -> None:
        """For a match that is complete, which also ends the earlier attempts at it.

        Those of other agents stay, as do those at work, and those that went on to a further match.
        """
        for attempt in self._attempts(self._keys[0]):
            is_own = self._file is not None and attempt.path == self._file.path
            with suppress(OSError, InputError):
                if (is_own or attempt.take()) and all(
                    entry["contest"] in self._keys and (is_own or self._is_like_ours(entry))
                    for entry in attempt.entries()
                ):
                    attempt.path.unlink()
            attempt.release()

    def release(self) -> None:
        self._locks.close()

    def _next_keys(self, match: Description) -> dict[int, str]:
        """By format, what names this match after those so far."""
        keys = {}
        for version, each in ((1, match.format_1_options), (2, _options_here(match))):
            described = repr((self._keys_by_format[version], each, _working_folder(), self._record))
            keys[version] = hashlib.blake2b(described.encode(), digest_size=12).hexdigest()
        return keys

    def _open(self, match: Description, options: dict[str, str]) -> None:
        if self._record is not None:  # two attempts would record every game twice
            lock = Lock(self._folder, self._keys[0])
            if not lock.take():
                raise InputError(_BUSY)
            self._locks.callback(lock.release)
        if self._resume and not self._take_over(match, options):
            if self._record is not None and self._record.is_file() and self._record.stat().st_size:
                raise InputError(
                    f"there is no unfinished match with these options to resume, and "
                    f"{self._record} has games already; {self._other_options(options)}"
                )
            print("cardhall: there is nothing to resume, so the match begins", file=sys.stderr)
            self._resume = False
        if self._record is not None:
            self._writer = Writer(self._record)
        if self._file is None:
            name = f"{self._keys[0]}-{time.time_ns()}-{os.getpid()}.jsonl"
            self._file = JournalFile(self._folder / name)
        self._locks.callback(self._file.release)

    def _take_over(self, match: Description, options: dict[str, str]) -> bool:
        """Carries on with the latest attempt by these agents. Returns whether there was any."""
        attempts = [
            each for keys in self._keys_by_format.values() for each in self._attempts(keys[0])
        ]
        refusal = None
        # An attempt that finished nothing, as when --resume was forgotten, hides no other.
        for attempt in sorted(attempts, key=_has_play, reverse=True):
            with ExitStack() as stack:
                stack.callback(attempt.release)
                if not attempt.take():
                    raise InputError(_BUSY)
                keys = self._keys_by_format[attempt.format]
                if change := self._change(attempt, keys, match, options):
                    refusal = refusal or _refusal(change, attempt)
                elif refusal is None or _has_play(attempt):
                    attempt.drop_cut_line()
                    self._find_recorded(attempt)
                    self._file, self._keys = attempt, keys
                    stack.pop_all()
                    return True
        if refusal is not None:
            raise refusal
        return False

    def _change(
        self, attempt: JournalFile, keys: list[str], match: Description, options: dict[str, str]
    ) -> str | None:
        """How the match that is to be played now differs from the one that `attempt` has next."""
        later = (each for each in attempt.entries() if each["contest"] not in keys[:-1])
        if (head := next(later, None)) is None:
            return None
        if head["contest"] != keys[-1]:
            return _differences(head.get("options", {}), options) or "an opponent has changed"
        if "traits" not in head or not _has_play(attempt, keys[-1]):
            return None
        traits, answers = head["traits"], {}
        for entry in attempt.entries(keys[-1]):
            if "traits" in entry:
                traits = _steady(traits, entry["traits"])
            elif "answer" in entry:
                answers[tuple(entry["place"])] = Answer(*entry["answer"])
        tasks = (_task(each) for each in attempt.entries(keys[-1]) if "deals" in each)
        return match.what_changed(traits, tasks, answers)

    def _other_options(self, options: dict[str, str]) -> str:
        for attempt in self._attempts("*"):
            with suppress(OSError, InputError):
                if (head := next(attempt.entries(), {})).get("record") == str(self._record):
                    return _differences(head["options"], options)
        return "give the options of the match that stopped"

    def _find_recorded(self, attempt: JournalFile) -> None:
        if self._record is None:
            return
        size = 0
        for entry in attempt.entries():
            size = entry.get("record_size", size)
        Writer(self._record)  # it may be gone
        with self._record.open("rb") as file:
            if file.seek(0, os.SEEK_END) < size:
                print(f"cardhall: {self._record} has lost games since the stop", file=sys.stderr)
            file.seek(size)
            self._recorded = set(file)

    def _earlier_play(self) -> Iterator[TaskResult | Withdrawal]:
        assert self._file is not None
        for entry in self._file.entries(self._keys[-1]):
            if "answer" in entry:
                self.answers[tuple(entry["place"])] = Answer(*entry["answer"])
            elif "withdrawal" in entry:
                yield Withdrawal(*entry["withdrawal"])
            elif "deals" in entry:
                self._note_payoffs(result := _task(entry))
                yield result

    def _note_steady_traits(self) -> None:
        for key, match in self._matches.items():
            if (traits := match.steady_traits()) != match.traits:
                self._append({"contest": key, "traits": traits})

    def _note_payoffs(self, result: TaskResult) -> None:
        if result.deals[0] == 0:
            first_tasks = self._payoffs.setdefault(self._keys[-1], {})
            first_tasks[result.pairing, result.seat] = result.statistics["payoff"].tolist()

    def _is_like_ours(self, entry: Entry) -> bool:
        """Whether an entry of another attempt may be by the same agents."""
        key = entry["contest"]
        if "deals" in entry and entry["deals"][0] == 0:
            ours = self._payoffs.get(key, {}).get((entry["pairing"], entry["seat"]))
            return bool(ours == entry["statistics"]["payoff"])
        return "options" not in entry or entry.get("traits") in (None, self._matches[key].traits)

    def _record_size(self) -> Entry:
        return {} if self._record is None else {"record_size": self._record.stat().st_size}

    def _append(self, entry: Entry) -> None:
        self._unwritten.append({"contest": self._keys[-1]} | entry)
        if self._writer is not None or time.monotonic() - self._began > _SECONDS_BEFORE_WRITING:
            self._write()

    def _write(self) -> None:
        entries, self._unwritten = self._unwritten, []
        if self._is_broken or self._file is None or not entries:
            return
        try:
            self._file.append(entries)
        except OSError as error:  # the match itself needs no journal
            self._is_broken = True
            reason = f"cannot write {self._file.path}: {error.strerror or error}"
            print(f"cardhall: this match cannot be resumed if it stops: {reason}", file=sys.stderr)

    def _attempts(self, key: str) -> list[JournalFile]:
        """The latest first."""
        return [JournalFile(each) for each in sorted(self._folder.glob(f"{key}-*.jsonl"))[::-1]]


def _working_folder() -> Path | None:
    with suppress(OSError):  # it may have been deleted
        return Path.cwd()
    return None


def _options_here(match: Description) -> dict[str, str]:
    return match.options | {"folder": str(_working_folder())}


def _task(entry: Entry) -> TaskResult:
    first, count = entry["deals"]
    statistics = {name: np.array(each) for name, each in entry["statistics"].items()}
    evidence = entry["evidence"] and np.array(entry["evidence"])
    deals = np.arange(first, first + count)
    return TaskResult(deals, entry["pairing"], entry["seat"], statistics, evidence, [])


def _steady(earlier: list[Any], later: list[Any]) -> list[Any]:
    """The later traits, but for those that an earlier attempt saw change in play."""
    pairs = zip(earlier, later, strict=True)
    return [{name: new[name] for name in new if name in old} for old, new in pairs]


def _has_play(attempt: JournalFile, key: str | None = None) -> bool:
    return any("deals" in each or "answer" in each for each in attempt.entries(key))


def _differences(old: dict[str, str], new: dict[str, str]) -> str:
    return "; ".join(
        f"the match that stopped had {name} {old[name]}, not {new[name]}"
        for name in new
        if old.get(name, new[name]) != new[name]
    )


def _refusal(change: str, attempt: JournalFile) -> InputError:
    return InputError(
        f"cannot resume: {change}. Put that back, or start anew without resuming; "
        f"the unfinished match is kept in {attempt.path}"
    )

"""`cardhall play`: games in the terminal against agents."""

import argparse
import contextlib
import secrets
import sys
import textwrap
from dataclasses import replace
from itertools import count

import numpy as np

from cardhall.agents import advise, load, loading
from cardhall.cli import arguments
from cardhall.envs.core.arrays import arrays_of
from cardhall.envs.core.players import EMPTY_SEAT, one_for_each, play_on
from cardhall.envs.core.registry import Fields, Game
from cardhall.envs.core.seeds import checked_seed, derive_seed
from cardhall.envs.records import Writer, record_of
from cardhall.envs.records.format import recording_of
from cardhall.envs.records.played_for import PlayedFor
from cardhall.envs.render.tableau import print_scene
from cardhall.support.errors import InputError, whole_number
from cardhall.support.options import option_names
from cardhall.support.terminal import inert, printable
from cardhall.train import arena

_REVIEW = ("review", "r")
_HINTS = 3
_MOVES_LISTED = 60


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("play", help="play in the terminal")
    arguments.add_game(parser)
    parser.add_argument(
        "--against",
        action="append",
        metavar="AGENT",
        help="fills the other seats, or give one for each (default: champion, or else a baseline)",
    )
    parser.add_argument("--games", type=int, metavar="N", help="stop after these (default: ask)")
    parser.add_argument("--seed", type=int, metavar="S", help="(default: a new deal every time)")
    parser.add_argument(
        "--no-tracker", action="store_true", help="do not show which cards the others have played"
    )
    arguments.add_rules(parser)
    arguments.add_record(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    games = None if args.games is None else whole_number("--games", args.games, 1, 10**9)
    table = _TerminalGame(args)
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (importing it gives `input` line editing)
    if getattr(table.engine.rules, "has_house_rules", False):
        table.explain_rules()
    print(table.commands)
    with contextlib.suppress(EOFError):
        for number in count(1):
            table.play_game()
            if not _goes_on(table, number, games):
                break
            table.engine.reset()
    print(f"\nFinal score: {table.score_text()}")


def _goes_on(table: "_TerminalGame", number: int, games: int | None) -> bool:
    """Offers the review. Within a series of fixed length, nothing is asked between games."""
    if games is None:
        prompt = f"Another game? [Y/n{', or review' * table.can_review}] "
        while (answer := _ask(prompt)) in _REVIEW:
            table.review()
        return not answer.startswith("n")
    if table.can_review and number < games:
        print("Type review to see where the points went.")
    elif table.can_review and _ask("Review this game? [y/N] ") in ("y", "yes", *_REVIEW):
        table.review()
    return number < games


class _TerminalGame:
    """The person sits in seat 0."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._game: Game = args.game
        rules = arguments.rules_from(args)
        against = args.against or [_named_or_baseline(self._game, "champion")]
        names = [name for text in against for name in arguments.lineup(text)]
        if len(names) > 1 and "players" in option_names(self._game.engine.rules_type):
            rules.setdefault("players", len(names) + 1)
        self._tracker = not args.no_tracker
        tracker = (
            {"tracker": self._tracker} if "tracker" in option_names(self._game.encoding) else {}
        )
        self._encoding = self._game.configure(**rules, **tracker)
        others = self._encoding.rules.players - 1
        names = one_for_each("--against", names, others)
        seed = secrets.randbits(64) if args.seed is None else checked_seed(args.seed)
        self._agents = [
            load(self._game, name, derive_seed(seed, "agent", i)) for i, name in enumerate(names)
        ]
        names = [each.name for each in self._agents]
        self._names = [
            "you",
            *(name if others == 1 else f"{name} {i}" for i, name in enumerate(names, 1)),
        ]
        if args.record is not None:
            recording_of(self._game)  # fails before the file is made
        self._writer = None if args.record is None else Writer(args.record)
        self.engine = self._game.engine(1, self._encoding.rules, seed=seed)
        self._scores = np.zeros(others + 1, np.int64)
        self._logged = 0
        self._last_game: Fields | None = None
        self.can_review = self._game.advisor is not None
        review = "review, " * self.can_review
        self.commands = f"Type a move, or: hint, moves, table, {review}help, quit."

    def play_game(self) -> None:
        seating = np.array([[EMPTY_SEAT, *range(len(self._agents))]])
        self._logged, played_for = 0, PlayedFor(self._game)
        try:
            play_on(self.engine, self._agents, seating, np.arange(1), played_for.note)
            while not self.engine.done[0]:
                self._take_turn()
                play_on(self.engine, self._agents, seating, np.arange(1), played_for.note)
        finally:  # a game that is quit is saved as far as it went
            if self._writer:
                record = record_of(self._game, self.engine, names=self._names)
                self._writer.write(record | played_for.take(int(self.engine.seeds[0])))
        outcome = self.engine.outcome()
        self._scores += outcome.payoffs[0]
        winner = int(outcome.winner[0])
        self._show("A draw." if winner < 0 else f"{printable(self._names[winner])} won.")
        if self._game.why_doubled:
            payers = ["Your hand", *map(printable, self._names[1:])]
            for payer, reason in zip(payers, self._game.why_doubled(self.engine), strict=True):
                if reason:
                    print(f"{payer} {reason}.")
        if self.can_review:
            self._last_game = record_of(self._game, self.engine, names=self._names)

    def review(self) -> None:
        """Of the last finished game, as one in play would give hints."""
        try:
            if self._last_game is None:
                raise InputError("there is no finished game that a champion can review")
            print(f"\n{arena.review(self._last_game, self._names[0], workers=1)}\n")
        except InputError as error:
            print(inert(f"No: {error}."))

    def explain_rules(self) -> None:
        if sentences := self._game.rules_summary:
            for sentence in sentences(self.engine.rules):
                print(textwrap.fill(sentence, 80, initial_indent="- ", subsequent_indent="  "))

    def score_text(self) -> str:
        scores = zip(self._names, self._scores, strict=True)
        return ", ".join(f"{printable(name)} {score:+d}" for name, score in scores)

    def _take_turn(self) -> None:
        view = self.engine.view()
        legal = view.legal_texts()
        if legal == ["pass"]:  # nothing to decide; the log shows it
            self.engine.step(view.legal[0])
            return
        self._show("Your turn.")
        while True:
            try:
                if (answer := _ask("> ")) and not self._obey(answer, legal):
                    self.engine.step([view.parse_move(answer)])
                    return
            except InputError as error:
                print(inert(f"No: {error}."))

    def _obey(self, command: str, legal: list[str]) -> bool:
        """Carry out anything that is no move, and say whether it was such."""
        if command in ("hint", "h"):
            self._hint()
        elif command in ("moves", "m"):
            too_many = len(legal) > _MOVES_LISTED
            print(", ".join([*legal[:_MOVES_LISTED], "...", legal[-1]] if too_many else legal))
        elif command in _REVIEW:
            self.review()
        elif command == "table":
            self._show("Your turn.")
        elif command in ("help", "?"):
            self.explain_rules()
            print(f"{self.commands} A move now could be: {legal[-1]}")
        else:
            return False
        return True

    def _hint(self) -> None:
        view = self.engine.view()
        try:
            for each in advise(self._game, view)[:_HINTS]:
                print(f"  {each.text:<15} {each.probability:4.0%}  worth {each.value:+.2f}")
        except InputError:  # there is no champion for this game or these rules
            name = _named_or_baseline(self._game, "expert")
            (move,) = load(self._game, name, 0).choose(view)
            print(f"  {name} would play {view.move_text(move)}")

    def _show(self, caption: str) -> None:
        caption = f"{caption} Score: {self.score_text()}"
        if self._game.scene is None:
            known = arrays_of(self.engine.view(seats=0))
            print("", *(f"{name}: {rows[0]}" for name, rows in known.items()), caption, sep="\n")
            return
        scene = self._game.scene(self.engine, self._encoding, 0, False).with_names(self._names)
        print("", *scene.log[self._logged :], sep="\n")
        self._logged = len(scene.log)
        print_scene(replace(scene, caption=caption))
        if self._tracker and scene.tracker and not self.engine.done[0]:
            print(scene.tracker)


def _named_or_baseline(game: Game, name: str) -> str:
    """`name` if the game has such an agent, and else its strongest baseline."""
    return name if name in loading.names(game) else game.baselines[-1]


def _ask(prompt: str) -> str:
    """A line in lower case. Quitting counts as the end of the input."""
    try:
        answer = input(prompt).strip().lstrip("\ufeff").lower()
    except UnicodeDecodeError:
        print(f"That was not {sys.stdin.encoding} text.")
        return ""
    if answer in ("quit", "q", "exit"):
        raise EOFError
    return answer

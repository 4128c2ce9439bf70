"""The room's SQLite database. Every method that writes is one transaction."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cardhall.room.deal import Deal
from cardhall.room.games.room_game import Json
from cardhall.room.saved import read_table, write_deal, write_summary, write_table
from cardhall.room.settings import STARTING_MONEY
from cardhall.room.table import CardTable
from cardhall.support.errors import InputError, brief
from cardhall.support.files import user_path

FILE = "room.sqlite"
# The bank hands out starting money and stands behind the agents, so all money always sums to 0.
BANK = 0

# What makes each version of the schema from the one before.
_MIGRATIONS = [
    f"""
    CREATE TABLE players (
        id INTEGER PRIMARY KEY,
        token_hash TEXT UNIQUE,
        name TEXT NOT NULL,
        money INTEGER NOT NULL CHECK (money >= 0 OR id = {BANK})
    );
    CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL);
    CREATE TABLE games (id INTEGER PRIMARY KEY, summary TEXT NOT NULL, deal TEXT NOT NULL);
    INSERT INTO players VALUES ({BANK}, NULL, 'bank', 0);
    """,
    """
    CREATE TABLE reviews (game INTEGER PRIMARY KEY, review TEXT NOT NULL);
    CREATE TABLE missed_games (
        player INTEGER, game INTEGER, notice TEXT NOT NULL, PRIMARY KEY (player, game)
    );
    """,
]
VERSION = len(_MIGRATIONS)


class StoreError(InputError):
    """The database cannot be read or written. The message names the file: no client gets it."""


@dataclass(frozen=True)
class Account:
    name: str
    money: int


class Store:
    def __init__(self, folder: Path) -> None:
        self._path = user_path(folder) / FILE
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.reading(), ExitStack() as on_failure:
            # The room uses it from its event loop alone, which may be on another thread.
            self._db = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
            on_failure.callback(self._db.close)
            # Two rooms on one file would each settle the same games.
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            # Nothing is written until the file has proved sound.
            version = self._check_version()
            self.saved_tables = self._check_and_read_tables() if version else []
            with self._writing():
                # A commit then outlives the process without waiting for the disk.
                self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                steps = "".join(_MIGRATIONS[version:])
                self._db.executescript(
                    f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {VERSION}; COMMIT"
                )
            on_failure.pop_all()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """For a block that reads the database, or makes sense of what it held."""
        try:
            yield
        except StoreError:
            raise
        except sqlite3.Error as error:
            raise self._failure("read", error) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(f"{self._path} is damaged: {brief(error, 200)}") from None

    def close(self) -> None:
        self._db.close()

    def add_player(self, name: str, limit: int) -> tuple[int, str]:
        """The new player's number, and the token that proves it. Only a hash of that is kept."""
        token = secrets.token_urlsafe(32)
        player = self._next_id("players")
        if player > limit:
            raise InputError(f"the room has reached its limit of {limit:,} players")
        with self._writing():
            self._db.execute(
                "INSERT INTO players VALUES (?, ?, ?, 0)", (player, _hash(token), name)
            )
            self._pay(player, STARTING_MONEY)
        return player, token

    def player_with(self, token: str) -> int | None:
        query = "SELECT id FROM players WHERE token_hash = ?"
        return next((int(player) for (player,) in self._rows(query, _hash(token))), None)

    def account(self, player: int) -> Account:
        query = "SELECT name, money FROM players WHERE id = ?"
        return Account(*self._rows(query, player)[0])

    def rename(self, player: int, name: str) -> None:
        with self._writing():
            self._db.execute("UPDATE players SET name = ? WHERE id = ?", (name, player))

    def start_afresh(self, player: int) -> None:
        with self._writing():
            self._pay(player, STARTING_MONEY - self.account(player).money)

    def add_table(self, table: CardTable) -> CardTable:
        """Saves a new table, under a number that no table has had."""
        with self._writing():
            state = json.dumps(write_table(table))
            row = self._db.execute("INSERT INTO tables (state) VALUES (?)", (state,))
        return replace(table, number=row.lastrowid or 0)

    def save_table(self, table: CardTable) -> None:
        with self._writing():
            self._write(table)

    def drop_table(self, number: int) -> None:
        with self._writing():
            self._db.execute("DELETE FROM tables WHERE id = ?", (number,))

    def settle(self, table: CardTable, deal: Deal, away: Collection[int]) -> CardTable:
        """Pay for a game that has just ended, archive it and save its table: all, or none.

        The players in `away` do not see it end, so a notice is kept for them.
        """
        deal = replace(deal, number=self._next_id("games"))
        table = table.moved(deal)
        row = deal.number, json.dumps(write_summary(table, deal)), json.dumps(write_deal(deal))
        with self._writing():
            for seat, occupant in enumerate(deal.occupants):
                if table.for_money and occupant.player is not None:
                    self._pay(occupant.player, deal.result["payoffs"][seat])
                if occupant.player in away:
                    missed = occupant.player, deal.number, _missed_game(table, deal, seat)
                    self._db.execute("INSERT INTO missed_games VALUES (?, ?, ?)", missed)
            self._db.execute("INSERT INTO games VALUES (?, ?, ?)", row)
            self._write(table)
        return table

    def take_missed_games(self, player: int) -> list[tuple[int, str]]:
        """The number and the notice of each game that ended while a player was away."""
        missed = self._rows("SELECT game, notice FROM missed_games WHERE player = ?", player)
        if missed:
            with self._writing():
                self._db.execute("DELETE FROM missed_games WHERE player = ?", (player,))
        return missed

    def review(self, game: int) -> Json | None:
        rows = self._rows("SELECT review FROM reviews WHERE game = ?", game)
        with self.reading():
            return dict(json.loads(rows[0][0])) if rows else None

    def save_review(self, game: int, review: Json) -> None:
        with self._writing():
            self._db.execute("INSERT INTO reviews VALUES (?, ?)", (game, json.dumps(review)))

    def summaries(self, before: int, count: int) -> list[Json]:
        """Summaries of finished games, the latest first."""
        query = "SELECT summary FROM games WHERE id < ? ORDER BY id DESC LIMIT ?"
        with self.reading():
            return [json.loads(summary) for (summary,) in self._rows(query, before, count)]

    def game(self, number: int) -> Json | None:
        rows = self._rows("SELECT deal FROM games WHERE id = ?", number)
        with self.reading():
            return dict(json.loads(rows[0][0])) if rows else None

    def games_played(self) -> int:
        return self._next_id("games") - 1

    def _check_version(self) -> int:
        version: int = self._rows("PRAGMA user_version")[0][0]
        if version > VERSION:
            newer = f"schema {version}, newer than {VERSION}"
            raise StoreError(f"{self._path} has {newer}; upgrade cardhall")
        if not version and self._rows("SELECT 1 FROM sqlite_master"):
            raise StoreError(f"{self._path} is some other database than a room's")
        return version

    def _check_and_read_tables(self) -> list[CardTable]:
        if (verdict := self._rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise StoreError(f"{self._path} is damaged: {brief(verdict, 200)}")
        rows = self._rows("SELECT id, state FROM tables")
        tables = [read_table(number, json.loads(state)) for number, state in rows]
        # Each of these raises if what a table needs is missing.
        self.games_played()
        for player in [BANK, *(player for table in tables for player in table.people)]:
            self.account(player)
        return tables

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._db:
                yield
        except sqlite3.Error as error:
            raise self._failure("write", error) from None

    def _failure(self, verb: str, error: sqlite3.Error) -> StoreError:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            return StoreError(f"{self._path} is in use; is another room running on it?")
        return StoreError(f"cannot {verb} {self._path}: {brief(str(error), 200)}")

    def _next_id(self, rows: str) -> int:
        return int(self._rows(f"SELECT coalesce(max(id), 0) + 1 FROM {rows}")[0][0])

    def _pay(self, player: int, amount: int) -> None:
        changes = [(amount, player), (-amount, BANK)]
        self._db.executemany("UPDATE players SET money = money + ? WHERE id = ?", changes)

    def _write(self, table: CardTable) -> None:
        state = json.dumps(write_table(table))
        self._db.execute("UPDATE tables SET state = ? WHERE id = ?", (state, table.number))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _missed_game(table: CardTable, deal: Deal, seat: int) -> str:
    payoff = deal.result["payoffs"][seat]
    outcome = "you won" if payoff > 0 else "you lost" if payoff < 0 else "you came out even"
    if payoff and table.game.money_per_bet:
        outcome += f" ${abs(payoff):,}" if table.for_money else f" {abs(payoff):,} in points"
    return f"your game at table {table.number} was played out while you were away: {outcome}"

"""The room's SQLite database. Every method that writes is one transaction."""

import hashlib
import json
import secrets
import sqlite3
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from cardhall.envs.records import restore
from cardhall.room.deal import Deal, Occupant
from cardhall.room.games import find_game
from cardhall.room.games.room_game import Json
from cardhall.room.settings import STARTING_MONEY
from cardhall.room.table import Table
from cardhall.support.errors import InputError
from cardhall.support.files import user_path

FILE = "room.sqlite"
VERSION = 1
# The bank hands out starting money and stands behind the agents, so all money always sums to 0.
BANK = 0

_SCHEMA = f"""
BEGIN;
CREATE TABLE players (
    id INTEGER PRIMARY KEY,
    token_hash TEXT UNIQUE,
    name TEXT NOT NULL,
    money INTEGER NOT NULL CHECK (money >= 0 OR id = {BANK})
);
CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL);
CREATE TABLE games (id INTEGER PRIMARY KEY, summary TEXT NOT NULL, deal TEXT NOT NULL);
INSERT INTO players VALUES ({BANK}, NULL, 'bank', 0);
PRAGMA user_version = {VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Account:
    name: str
    money: int


class Store:
    def __init__(self, folder: Path) -> None:
        path = user_path(folder) / FILE
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._db = _connect(path)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{path} is in use; is another room running on it?") from None
            raise InputError(f"cannot open {path}: {error}") from None

    def close(self) -> None:
        self._db.close()

    def add_player(self, name: str, limit: int) -> tuple[int, str]:
        """The new player's number, and the token that proves it. Only a hash of that is kept."""
        token = secrets.token_urlsafe(32)
        player = self._next_id("players")
        if player > limit:
            raise InputError(f"the room has reached its limit of {limit:,} players")
        with self._db:
            self._db.execute(
                "INSERT INTO players VALUES (?, ?, ?, 0)", (player, _hash(token), name)
            )
            self._pay(player, STARTING_MONEY)
        return player, token

    def player_with(self, token: str) -> int | None:
        query = "SELECT id FROM players WHERE token_hash = ?"
        row = self._db.execute(query, (_hash(token),)).fetchone()
        return None if row is None else int(row[0])

    def account(self, player: int) -> Account:
        query = "SELECT name, money FROM players WHERE id = ?"
        return Account(*self._db.execute(query, (player,)).fetchone())

    def rename(self, player: int, name: str) -> None:
        with self._db:
            self._db.execute("UPDATE players SET name = ? WHERE id = ?", (name, player))

    def start_afresh(self, player: int) -> None:
        with self._db:
            self._pay(player, STARTING_MONEY - self.account(player).money)

    def tables(self) -> list[Table]:
        rows = self._db.execute("SELECT id, state FROM tables")
        return [_read_table(number, json.loads(state)) for number, state in rows]

    def add_table(self, table: Table) -> Table:
        """Gives it a number that no table has had."""
        with self._db:
            state = json.dumps(_write_table(table))
            row = self._db.execute("INSERT INTO tables (state) VALUES (?)", (state,))
        return replace(table, number=row.lastrowid or 0)

    def save_table(self, table: Table) -> None:
        with self._db:
            self._write(table)

    def drop_table(self, number: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM tables WHERE id = ?", (number,))

    def settle(self, table: Table, deal: Deal) -> Table:
        """Pay for a game that has just ended, archive it and save its table: all, or none."""
        deal = replace(deal, number=self._next_id("games"))
        table = table.moved(deal)
        row = deal.number, json.dumps(_summary(table, deal)), json.dumps(_write_deal(deal))
        with self._db:
            for occupant, payoff in zip(deal.occupants, deal.result["payoffs"], strict=True):
                if deal.game.money_per_bet and occupant.player is not None:
                    self._pay(occupant.player, payoff)
            self._db.execute("INSERT INTO games VALUES (?, ?, ?)", row)
            self._write(table)
        return table

    def summaries(self, before: int, count: int) -> list[Json]:
        """Of finished games, the latest first."""
        query = "SELECT summary FROM games WHERE id < ? ORDER BY id DESC LIMIT ?"
        return [json.loads(summary) for (summary,) in self._db.execute(query, (before, count))]

    def game(self, number: int) -> Json | None:
        row = self._db.execute("SELECT deal FROM games WHERE id = ?", (number,)).fetchone()
        return None if row is None else dict(json.loads(row[0]))

    def games_played(self) -> int:
        return self._next_id("games") - 1

    def _next_id(self, rows: str) -> int:
        return int(self._db.execute(f"SELECT coalesce(max(id), 0) + 1 FROM {rows}").fetchone()[0])

    def _pay(self, player: int, amount: int) -> None:
        changes = [(amount, player), (-amount, BANK)]
        self._db.executemany("UPDATE players SET money = money + ? WHERE id = ?", changes)

    def _write(self, table: Table) -> None:
        state = json.dumps(_write_table(table))
        self._db.execute("UPDATE tables SET state = ? WHERE id = ?", (state, table.number))


def _connect(path: Path) -> sqlite3.Connection:
    # The room uses it from its event loop alone, which may be on another thread than this call.
    db = sqlite3.connect(path, timeout=1, check_same_thread=False)
    try:
        # Two rooms on one file would each settle the same games.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise InputError(f"{path} has schema {version}, newer than {VERSION}; upgrade cardhall")
        if not version and db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is some other database than a room's")
        # A commit then outlives the process without waiting for the disk.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        db.executescript("BEGIN IMMEDIATE; COMMIT" if version else _SCHEMA)
    except Exception:
        db.close()
        raise
    return db


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _summary(table: Table, deal: Deal) -> Json:
    return {
        "number": deal.number,
        "game": deal.game.name,
        "mode": table.mode,
        "ended": datetime.now(UTC).isoformat(timespec="seconds"),
        "names": [each.name for each in deal.occupants],
        "winner": deal.result["winner"],
    }


# Tables and games as the database holds them. A change below is a new schema version.


def _write_table(table: Table) -> Json:
    return {
        "game": table.game.name,
        "mode": table.mode,
        "hints": table.hints,
        "seats": [each and vars(each) for each in table.seats],
        "gone": sorted(table.gone),
        "bet": table.chosen_bet,
        "deal": table.deal and _write_deal(table.deal),
        "turn": table.turn,
    }


def _read_table(number: int, data: Json) -> Table:
    return Table(
        number=number,
        game=find_game(data["game"]),
        mode=data["mode"],
        hints=data["hints"],
        seats=tuple(each and Occupant(**each) for each in data["seats"]),
        gone=frozenset(data["gone"]),
        chosen_bet=data["bet"],
        deal=data["deal"] and read_deal(data["deal"]),
        turn=data["turn"],
    )


def _write_deal(deal: Deal) -> Json:
    return {
        "record": deal.record,
        "sitters": [vars(each) for each in deal.occupants],
        "places": deal.places,
        "bet": deal.bet,
        "played_for": deal.played_for,
        "hinted": deal.hinted,
        "number": deal.number,
    }


def read_deal(data: Json, moves: int | None = None) -> Deal:
    """The game after its first `moves` moves; by default, all of them."""
    record = data["record"]
    return Deal(
        game=find_game(record["game"]),
        engine=restore(record, moves),
        occupants=tuple(Occupant(**each) for each in data["sitters"]),
        places=tuple(data["places"]),
        bet=data["bet"],
        played_for=tuple(data["played_for"]),
        hinted=tuple(data["hinted"]),
        opening=record | {"moves": []},
        moves=tuple(record["moves"][:moves]),
        number=data["number"],
    )

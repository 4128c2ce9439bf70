"""The rules of a table: who may sit, bet, deal and move.

A table never changes. Each step gives a new one, so a refusal or a failed save leaves no trace.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from cardhall.room.deal import Deal, Sitter
from cardhall.room.houses.house import House
from cardhall.support.errors import InputError, whole_number

# A player's money, less what they could still lose in running games.
Purse: TypeAlias = Callable[[int], int]


@dataclass(frozen=True)
class Table:
    number: int
    house: House
    mode: str
    hints: bool
    seats: tuple[Sitter | None, ...]
    gone: frozenset[int] = frozenset()  # players who have left the running game
    chosen_bet: int = 1
    deal: Deal | None = None  # the running game, or else the last one
    turn: int = 0  # counts every deal and move

    @property
    def running(self) -> Deal | None:
        return None if self.deal is None or self.deal.over else self.deal

    @property
    def people(self) -> list[int]:
        """The seated players, but for those who have left."""
        players = (each.player for each in self.seats if each)
        return [player for player in players if player is not None and player not in self.gone]

    def seat_of(self, player: int) -> int | None:
        return next(
            (i for i, each in enumerate(self.seats) if each and each.player == player), None
        )

    def is_playing(self, player: int) -> bool:
        return self.running is not None and self.running.seat_of(player) is not None

    def may_arrange(self, player: int) -> bool:
        """Those seated run a table. Where nobody is, anybody may set agents playing."""
        return player in self.people or not self.people

    def with_player(self, player: int, name: str, seat: int | None = None) -> Self:
        held = self.seat_of(player)
        if held is not None and seat in (None, held):
            return replace(self, gone=self.gone - {player})
        if self.is_playing(player):
            raise InputError("you cannot change seats during your game")
        return self.without_player(player)._seating(self._empty_seat(seat), Sitter(name, player))

    def without_player(self, player: int) -> Self:
        """Someone who is dealt in keeps the seat until the game ends, and is played for."""
        if self.is_playing(player):
            return replace(self, gone=self.gone | {player})
        seat = self.seat_of(player)
        return self if seat is None else self._seating(seat, None)

    def with_agent(self, seat: int, agent: str, title: str) -> Self:
        return self._seating(self._empty_seat(seat), Sitter(f"{title} {seat + 1}", agent=agent))

    def without_agent(self, seat: int) -> Self:
        sitter = self.seats[self._checked(seat)]
        if sitter is None or sitter.agent is None:
            raise InputError(f"seat {seat + 1} holds no agent")
        if self.running and seat in self.running.places:
            raise InputError(f"{sitter.name} is in the middle of a game")
        return self._seating(seat, None)

    def bet_limit(self, purse: Purse) -> int:
        first = self.seats[0]
        if not self.house.cover or first is None or first.player is None:
            return 1
        return max(purse(first.player) // self.house.cover, 1)

    def bet(self, purse: Purse) -> int:
        """Losses lower the limit, and the bet with it."""
        return self.running.bet if self.running else min(self.chosen_bet, self.bet_limit(purse))

    def with_bet(self, player: int, bet: int, purse: Purse) -> Self:
        if not self.house.cover:
            raise InputError(f"{self.house.title} is not played for money")
        if self.seat_of(player) != 0:
            raise InputError("only the player in seat 1 sets the bet")
        if self.running:
            raise InputError("the bet cannot change during a game")
        return replace(self, chosen_bet=whole_number("the bet", bet, 1, self.bet_limit(purse)))

    def dealt_in(self, purse: Purse) -> dict[int, Sitter]:
        """By seat. The poorest sit out first, since a smaller table has a smaller worst loss."""
        sitters = {seat: each for seat, each in enumerate(self.seats) if each}
        means = [(purse(each.player), i) for i, each in sitters.items() if each.player is not None]
        bet = self.bet(purse)
        for money, seat in sorted(means):
            if len(sitters) > 1 and money < self.house.worst_loss(len(sitters)) * bet:
                del sitters[seat]
        return sitters

    def dealt(self, purse: Purse) -> Self:
        if self.running:
            raise InputError("a game is running")
        if sum(map(bool, self.seats)) < 2:
            raise InputError("a deal needs two players")
        by_seat, bet = self.dealt_in(purse), self.bet(purse)
        if len(by_seat) < 2:
            raise InputError(f"a deal needs two players who can cover the worst loss at bet {bet}")
        sitters, winner = tuple(by_seat.values()), self._last_winner()
        leader = sitters.index(winner) if winner in sitters else None
        engine = self.house.deal(self.house.modes[self.mode], len(sitters), leader)
        deal = Deal.of(self.house, engine, by_seat, bet)
        return replace(self, deal=deal, chosen_bet=bet, turn=self.turn + 1)

    def turn_of(self, player: int) -> Deal:
        """The running game, provided that it waits for `player`."""
        deal = self.running
        if deal is None:
            raise InputError("no game is running")
        if deal.seat_of(player) is None:
            raise InputError("you are not in this game")
        if deal.seat_of(player) != deal.mover:
            raise InputError("it is not your turn")
        if player in self.gone:
            raise InputError("you have left this game; take your seat back first")
        return deal

    def moved(self, deal: Deal) -> Self:
        """The table once its game has gone on to `deal`."""
        table = replace(self, deal=deal, turn=self.turn + 1)
        if not deal.over:
            return table
        for player in self.gone:
            table = table.without_player(player)
        return replace(table, gone=frozenset())

    def _last_winner(self) -> Sitter | None:
        if self.deal is None or self.deal.result["winner"] is None:
            return None
        winner: Sitter = self.deal.sitters[self.deal.result["winner"]]
        if winner.player is None:
            return winner
        seat = self.seat_of(winner.player)  # a person may have changed seats, or names
        return None if seat is None else self.seats[seat]

    def _checked(self, seat: int) -> int:
        return whole_number("a seat", seat, 0, len(self.seats) - 1)

    def _empty_seat(self, seat: int | None) -> int:
        if seat is None:
            if all(self.seats):
                raise InputError("every seat is taken")
            return self.seats.index(None)
        if self.seats[self._checked(seat)]:
            raise InputError(f"seat {seat + 1} is taken")
        return seat

    def _seating(self, seat: int, sitter: Sitter | None) -> Self:
        seats = (*self.seats[:seat], sitter, *self.seats[seat + 1 :])
        # The bet was the choice of whoever had seat 1.
        return replace(self, seats=seats, chosen_bet=self.chosen_bet if seat else 1)

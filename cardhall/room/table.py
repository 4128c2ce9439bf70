"""The rules of a table: who may sit, bet, deal and move.

A table never changes. Each step gives a new one, so a refusal or a failed save leaves no trace.
"""

import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

from cardhall.room.deal import Deal, Occupant
from cardhall.room.games.room_game import RoomGame
from cardhall.support.errors import InputError, whole_number


@dataclass(frozen=True)
class Purse:
    money: int
    at_stake: Mapping[int, int]  # by table: the most that its running game can cost

    @property
    def free(self) -> int:
        return self.money - sum(self.at_stake.values())


Purses: TypeAlias = Callable[[int], Purse]  # by player


@dataclass(frozen=True)
class Score:
    """A line of a table's score sheet."""

    name: str
    player: int | None
    games: int = 0
    points: int = 0

    def is_of(self, occupant: Occupant) -> bool:
        is_person = self.player is not None
        return self.player == occupant.player and (is_person or self.name == occupant.name)


@dataclass(frozen=True)
class CardTable:
    number: int
    game: RoomGame
    mode: str
    hints: bool
    seats: tuple[Occupant | None, ...]
    preset: str | None = None  # of house rules
    practice: bool = False  # whether it was opened to try a finished game again
    gone: frozenset[int] = frozenset()  # players who have left the running game
    timed_away: frozenset[int] = frozenset()  # unseated for being away, and not yet back
    chosen_bet: int = 1
    accepted: Mapping[int, int] = field(default_factory=dict)  # by player; never above chosen_bet
    scores: tuple[Score, ...] = ()  # under house rules
    deal: Deal | None = None  # the running game, or else the last one
    last_game: int | None = None  # the number of the last one that was finished here
    turn: int = 0  # counts every deal and move

    @property
    def for_money(self) -> bool:
        return self.game.money_per_bet > 0 and self.preset is None and not self.practice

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

    def at_stake(self, player: int) -> int:
        """The most that the running game can cost a player."""
        deal = self.running
        if deal is None or not self.for_money or deal.seat_of(player) is None:
            return 0
        return self.game.worst_loss(len(deal.occupants)) * deal.bet

    def may_arrange(self, player: int) -> bool:
        """Those seated run a table. Where nobody is, anybody may set agents playing."""
        return player in self.people or not self.people

    def with_player(self, player: int, name: str, seat: int | None = None) -> Self:
        held = self.seat_of(player)
        if held is not None and seat in (None, held):
            return replace(self, gone=self.gone - {player})
        if self.is_playing(player):
            raise InputError("you cannot change seats during your game")
        return self.without_player(player)._seating(self._empty_seat(seat), Occupant(name, player))

    def without_player(self, player: int) -> Self:
        """Someone who is dealt in keeps the seat until the game ends, and is played for."""
        if self.is_playing(player):
            return replace(self, gone=self.gone | {player})
        seat = self.seat_of(player)
        return self if seat is None else self._seating(seat, None)

    def without_absent(self, player: int) -> Self:
        return replace(self.without_player(player), timed_away=self.timed_away | {player})

    def with_returned(self, player: int) -> Self:
        """Someone who was away gets the seat back, as long as their game is running."""
        return replace(self, gone=self.gone - {player}, timed_away=self.timed_away - {player})

    def with_agent(self, seat: int, agent: str, title: str) -> Self:
        return self._seating(self._empty_seat(seat), Occupant(f"{title} {seat + 1}", agent=agent))

    def without_agent(self, seat: int) -> Self:
        occupant = self.seats[self._checked(seat)]
        if occupant is None or occupant.agent is None:
            raise InputError(f"seat {seat + 1} holds no agent")
        if self.running and seat in self.running.places:
            raise InputError(f"{occupant.name} is in the middle of a game")
        return self._seating(seat, None)

    def bet_limit(self, purses: Purses) -> int:
        first = self.seats[0]
        if not self.for_money or first is None or first.player is None:
            return 1
        return max(purses(first.player).free // self.game.money_per_bet, 1)

    def bet(self, purses: Purses) -> int:
        """Losses lower the limit, and the bet with it."""
        return self.running.bet if self.running else min(self.chosen_bet, self.bet_limit(purses))

    def within_limit(self, purses: Purses) -> Self:
        """A bet that has fallen stays down, even if the money comes back."""
        bet = self.bet(purses)
        return self._at_bet(bet) if bet < self.chosen_bet else self

    def with_bet(self, player: int, bet: int, purses: Purses) -> Self:
        if not self.for_money:
            raise InputError("this table does not play for money")
        if self.seat_of(player) != 0:
            raise InputError("only the player in seat 1 sets the bet")
        if self.running:
            raise InputError("the bet cannot change during a game")
        return self._at_bet(whole_number("the bet", bet, 1, self.bet_limit(purses)))

    def accepted_by(self, player: int) -> int:
        """The highest bet that a player can be dealt in at."""
        return self.chosen_bet if self.seat_of(player) == 0 else self.accepted.get(player, 1)

    def accepting(self, player: int, bet: int | None) -> Self:
        """`bet` is the one that the player was shown, by default the table's."""
        if self.seat_of(player) is None:
            return self
        shown = self.chosen_bet if bet is None else min(bet, self.chosen_bet)
        accepted = max(shown, self.accepted_by(player))
        return replace(self, accepted={**self.accepted, player: accepted})

    def sitting_out(
        self, purses: Purses, is_away: Callable[[int], bool], failed: Collection[str]
    ) -> dict[int, str]:
        """The seats that the next deal leaves out, each with the reason.

        `failed` has the agents that cannot load.
        """
        bet = self.bet(purses)
        staying = {i: o for i, o in enumerate(self.seats) if o and o.player not in self.gone}
        reasons, means = {}, []
        for seat, occupant in staying.items():
            if occupant.agent in failed:
                reasons[seat] = "failed to load"
            elif (player := occupant.player) is None:
                continue
            elif is_away(player):
                reasons[seat] = "away"
            elif self.accepted_by(player) < bet:
                reasons[seat] = f"has not accepted a bet of {bet:,}"
            elif self.for_money:
                means.append((purses(player).free + self.at_stake(player), seat, player))
        # The poorest sit out first, since a smaller table has a smaller worst loss.
        for money, seat, player in sorted(means):
            players = len(staying) - len(reasons)
            if players > 1 and money < (needed := self.game.worst_loss(players) * bet):
                reasons[seat] = f"needs ${needed:,} to cover the worst loss" + "".join(
                    f", and has ${stake:,} at stake at table {number}"
                    for number, stake in purses(player).at_stake.items()
                    if number != self.number
                )
        return reasons

    def dealt(self, purses: Purses, sitting_out: dict[int, str]) -> Self:
        if self.running:
            raise InputError("a game is running")
        seated = {seat: each for seat, each in enumerate(self.seats) if each}
        by_seat = {seat: each for seat, each in seated.items() if seat not in sitting_out}
        if len(by_seat) < 2:
            out = (f"; {seated[seat].name} sits out: {why}" for seat, why in sitting_out.items())
            raise InputError(f"a deal needs two players{''.join(out)}")
        bet = self.bet(purses)
        occupants = tuple(by_seat.values())
        winner = self._last_winner()
        leader = occupants.index(winner) if winner in occupants else None
        engine = self.game.deal(self.game.modes[self.mode], len(occupants), leader, self.preset)
        return self._at_bet(bet).moved(Deal.of(self.game, engine, by_seat, bet))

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
        scores = self._scores_after(deal) if self.preset else ()
        return replace(table, gone=frozenset(), scores=scores, last_game=deal.number)

    def _scores_after(self, deal: Deal) -> tuple[Score, ...]:
        scores = list(self.scores)
        for occupant, payoff in zip(deal.occupants, deal.result["payoffs"], strict=True):
            if not any(each.is_of(occupant) for each in scores):
                scores.append(Score(occupant.name, occupant.player))
            line, old = next((i, each) for i, each in enumerate(scores) if each.is_of(occupant))
            scores[line] = Score(occupant.name, old.player, old.games + 1, old.points + payoff)
        return tuple(scores)

    def _at_bet(self, bet: int) -> Self:
        """Whoever accepted more is asked again, should the bet go back up."""
        seated = (player for player in self.accepted if self.seat_of(player) is not None)
        accepted = {player: min(self.accepted[player], bet) for player in seated}
        return replace(self, chosen_bet=bet, accepted=accepted)

    def _last_winner(self) -> Occupant | None:
        if self.deal is None or self.deal.result["winner"] is None:
            return None
        winner: Occupant = self.deal.occupants[self.deal.result["winner"]]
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

    def _seating(self, seat: int, occupant: Occupant | None) -> Self:
        if occupant:
            others = [each.name for each in self.seats if each]
            occupant = replace(occupant, name=distinct_name(occupant.name, others))
        seats = (*self.seats[:seat], occupant, *self.seats[seat + 1 :])
        # The bet was the choice of whoever had seat 1.
        return replace(self, seats=seats)._at_bet(self.chosen_bet if seat else 1)


def distinct_name(name: str, others: Collection[str]) -> str:
    """`name`, or else "name (2)" and so on, where another one reads the same."""
    taken = set(map(_as_read, others))
    numbered = (f"{name} ({number})" for number in range(2, len(others) + 2))
    return next(each for each in (name, *numbered) if _as_read(each) not in taken)


def _as_read(name: str) -> str:
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name))).casefold()

"""Notes what text agents and programs answered in a task, for its counts and its records."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardhall.agents.foreign.asking import COUNTS, Answer
from cardhall.envs.core.arrays import Ints
from cardhall.envs.records.writer import as_line
from cardhall.support.errors import InputError
from cardhall.support.json_lines import MAX_LENGTH

SIDES = ("", "opponent_")  # how the names of the scored agent's counts begin, and the others'


class AnswerLog:
    def __init__(self, games: int, scored_seat: int) -> None:
        self._scored_seat = scored_seat
        self._counts = np.zeros((len(SIDES), games, len(COUNTS)), np.int64)
        self._played_for: dict[int, list[int]] = defaultdict(list)  # by game
        self._replies: dict[int, dict[int, Sequence[str]]] = defaultdict(dict)

    def add(self, games: Ints, seats: Ints, number: int, answers: Sequence[Answer]) -> None:
        """For move `number` of each of `games`."""
        counts = [answer[1 : 1 + len(COUNTS)] for answer in answers]
        self._counts[1 * (seats != self._scored_seat), games] += counts
        for game, answer in zip(games.tolist(), answers, strict=True):
            if answer.fallbacks:
                self._played_for[game].append(number)
            if answer.replies:
                self._replies[game][number] = answer.replies

    def statistics(self, games: Ints) -> dict[str, Ints]:
        return {
            side + name: self._counts[index, games, column]
            for index, side in enumerate(SIDES)
            for column, name in enumerate(COUNTS)
        }

    def line(self, game: int, record: dict[str, Any]) -> bytes:
        """Replies lose their beginnings, if the record would be too long to be read back."""
        if game in self._played_for:
            record = record | {"played_for": self._played_for[game]}
        if game not in self._replies:
            return as_line(record)
        length = MAX_LENGTH
        while True:
            replies = {
                number: [each if len(each) <= length else f"...{each[-length:]}" for each in texts]
                for number, texts in self._replies[game].items()
            }
            try:
                return as_line(record | {"replies": replies})
            except InputError:
                if not (length := length // 2):
                    raise

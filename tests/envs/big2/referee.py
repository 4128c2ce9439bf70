"""Big2 written plainly from the rule book, sharing no code with the engine."""

from collections import Counter
from itertools import combinations

RANKS, SUITS = "3456789TJQKA2", "DCHS"
DECK = [rank + suit for rank in RANKS for suit in SUITS]


def strength(cards):
    """Comparable between sets of one size; None if the cards are no set."""
    order = sorted(map(DECK.index, cards))
    ranks = [card // 4 for card in order]
    if len(cards) < 4:
        return (order[-1],) if len(set(ranks)) == 1 else None
    if len(cards) != 5:
        return None
    straight = ranks == list(range(ranks[0], ranks[0] + 5))
    flush = len({card % 4 for card in order}) == 1
    (main, most), *others = Counter(ranks).most_common()
    if straight:
        return (4 if flush else 0, order[-1])
    if flush:
        return (1, ranks[::-1], order[-1] % 4)
    return (most - 1, main) if len(others) == 1 else None


def legal(hand, table, required=None):
    moves = [()] if table else []
    for size in [len(table)] if table else [1, 2, 3, 5]:
        for cards in combinations(sorted(hand, key=DECK.index), size):
            value = strength(cards)
            if value and (not table or value > strength(table)) and required in (None, *cards):
                moves.append(cards)
    return moves


class Referee:
    def __init__(self, hands, leader, rules):
        self.hands, self.seat, self.rules = [list(hand) for hand in hands], leader, rules
        self.table, self.owner, self.passed, self.log = (), leader, set(), []

    def legal(self):
        opening = self.rules.opening == "lowest" and not self.log
        lowest = min((card for hand in self.hands for card in hand), key=DECK.index)
        return legal(self.hands[self.seat], self.table, lowest if opening else None)

    def play(self, cards):
        self.log.append((self.seat, list(self.hands[self.seat]), self.legal()))
        self.hands[self.seat] = [card for card in self.hands[self.seat] if card not in cards]
        if cards:
            self.table, self.owner = cards, self.seat
            self.passed.discard(self.seat)
        else:
            self.passed.add(self.seat)
        if self.hands[self.seat]:
            self.seat = (self.seat + 1) % len(self.hands)
            while self.rules.pass_locks and self.seat in self.passed:
                self.seat = (self.seat + 1) % len(self.hands)
            if self.seat == self.owner:
                self.table, self.passed = (), set()

    def assistant(self):
        seat, hand, moves = self.log[-2]
        applies = self.rules.assistant and self.rules.payment == "pairwise"
        if not applies or len(self.table) > 1 or seat != (self.seat - 1) % len(self.hands):
            return None
        for cards in filter(None, moves):
            if len(cards) > 1 or len(hand) == 1 or strength(cards) > strength(self.table):
                return seat
        return None

    def payoffs(self):
        left, winner, assistant = list(map(len, self.hands)), self.seat, self.assistant()
        money = [0] * len(left)
        for low, high in combinations(sorted(range(len(left)), key=left.__getitem__), 2):
            amount = left[high] - left[low]
            if self.rules.payment == "winner":
                amount *= low == winner
            elif left[high] >= 10:
                amount *= 2
            if low != assistant:
                money[assistant if low == winner and assistant is not None else high] -= amount
                money[low] += amount
        return money

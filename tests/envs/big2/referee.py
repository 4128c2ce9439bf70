"""Big2 written plainly from the rule book, sharing no code with the engine."""

from collections import Counter
from itertools import combinations

from cardhall.envs.big2 import Rules

RANKS, SUITS = "3456789TJQKA2", "DCHS"
DECK = [rank + suit for rank in RANKS for suit in SUITS]
STRAIGHT, FLUSH, FULL_HOUSE, QUADRO, STRAIGHT_FLUSH = range(5)
USUAL = Rules()


def height(card, rules):
    return RANKS.index(card[0]), rules.suits.index(card[1])


def straights(rules):
    """Weakest first, each with the rank whose suit breaks a tie."""
    plain = [(set(RANKS[low : low + 5]), RANKS[low + 4]) for low in range(9)]
    return {
        "to-2": plain,
        "to-ace": plain[:8],
        "hong-kong": [*plain[:8], (set("23456"), "2"), (set("A2345"), "2")],
        "taiwan": [(set("A2345"), "5"), *plain[:8], (set("23456"), "2")],
    }[rules.straights]


def strength(cards, rules=USUAL):
    """Comparable between sets of one size, with the kind first; None if the cards are no set."""
    order = sorted((height(card, rules) for card in cards), reverse=True)
    shape = sorted(Counter(card[0] for card in cards).values())
    if shape in ([1], [2]) or (shape == [3] and rules.triples):
        return 0, order[0]
    if shape in ([2, 2], [4]) and rules.fours:
        return shape == [4], order[0]
    if shape == [2, 3] or (shape == [1, 4] and not rules.fours):
        return FULL_HOUSE if shape == [2, 3] else QUADRO, order[2][0]
    if shape != [1] * 5:
        return None
    suited, suit = len({card[1] for card in cards}) == 1, order[0][1]
    for place, (ranks, decider) in enumerate(straights(rules)):
        if ranks == {card[0] for card in cards}:
            suit = next(height(card, rules)[1] for card in cards if card[0] == decider)
            if suited and rules.flushes == "suit":
                return STRAIGHT_FLUSH, suit, place
            return STRAIGHT_FLUSH if suited else STRAIGHT, place, suit
    ranks = [rank for rank, _ in order]
    flushes = {"ranks": (ranks, suit), "top": order[0], "suit": (suit, ranks)}
    return (FLUSH, flushes[rules.flushes]) if suited and rules.flushes in flushes else None


def is_quadro_or_better(cards, rules):
    return len(cards) == 5 and (strength(cards, rules) or [0])[0] >= QUADRO


def beats(cards, table, rules):
    ours, theirs = strength(cards, rules), strength(table, rules)
    if rules.bombs and is_quadro_or_better(cards, rules):
        return not is_quadro_or_better(table, rules) or ours > theirs
    if len(cards) != len(table) or (rules.bombs and len(cards) == 5 and ours[0] != theirs[0]):
        return False
    return ours > theirs


def legal(hand, table, rules=USUAL):
    sizes = [len(table), *[5] * (rules.bombs and len(table) < 5)] if table else range(1, 6)
    subsets = (each for size in sizes for each in combinations(sorted(hand, key=DECK.index), size))
    sets = [cards for cards in subsets if strength(cards, rules)]
    return [(), *(cards for cards in sets if beats(cards, table, rules))] if table else sets


class Referee:
    def __init__(self, hands, leader, rules):
        self.hands, self.seat, self.rules = [list(hand) for hand in hands], leader, rules
        self.table, self.owner, self.passed, self.log = (), leader, set(), []

    def legal(self):
        rules, hand = self.rules, self.hands[self.seat]
        moves = legal(hand, self.table, rules)
        if rules.opening != "any" and not self.log:
            dealt = [card for each in self.hands for card in each]
            lowest = min(dealt, key=lambda card: height(card, rules))
            alone = rules.opening == "lowest-alone"
            return [cards for cards in moves if lowest in cards and not (alone and cards[1:])]
        if rules.last_card and len(self.hands[self.next_seat()]) == 1:
            highest = max(hand, key=lambda card: height(card, rules))
            return [cards for cards in moves if len(cards) != 1 or cards == (highest,)]
        return moves

    def next_seat(self):
        seat = (self.seat + 1) % len(self.hands)
        while self.rules.pass_locks and seat in self.passed:
            seat = (seat + 1) % len(self.hands)
        return seat

    def play(self, cards, choices):
        self.log.append((self.seat, list(self.hands[self.seat]), choices))
        self.hands[self.seat] = [card for card in self.hands[self.seat] if card not in cards]
        if cards:
            self.table, self.owner = cards, self.seat
            self.passed.discard(self.seat)
        else:
            self.passed.add(self.seat)
        if self.hands[self.seat]:
            self.seat = self.next_seat()
            if self.seat == self.owner:
                self.table, self.passed = (), set()

    def assistant(self):
        seat, hand, moves = self.log[-2]
        applies = self.rules.assistant and self.rules.payment == "pairwise"
        if not applies or len(self.table) > 1 or seat != (self.seat - 1) % len(self.hands):
            return None
        for cards in filter(None, moves):
            if len(cards) > 1 or len(hand) == 1 or beats(cards, self.table, self.rules):
                return seat
        return None

    def bets_a_card(self, hand):
        rules, last = self.rules, self.table
        if rules.payment != "taiwan":
            tiered = 1 + (len(hand) >= 10) + (len(hand) == 13)
            return {"winner": 1, "pairwise": min(tiered, 2), "tiered": tiered}[rules.payment]
        ranks = Counter(card[0] for card in hand)
        kinds = [(strength(five, rules) or [0])[0] for five in combinations(hand, 5)]
        counts = Counter(card[0] for card in last)
        decider = max(counts, key=lambda rank: (counts[rank], RANKS.index(rank)))
        wheel = set(counts) == set("A2345") and strength(last, rules)[0] != FLUSH
        points = [len(hand) >= 10, 4 in ranks.values(), STRAIGHT_FLUSH in kinds]
        points += [is_quadro_or_better(last, rules), decider == "2" and not wheel]
        return 2 ** (ranks["2"] + sum(points))

    def payoffs(self):
        left, winner, assistant = list(map(len, self.hands)), self.seat, self.assistant()
        money = [0] * len(left)
        for low, high in combinations(sorted(range(len(left)), key=left.__getitem__), 2):
            amount = (left[high] - left[low]) * self.bets_a_card(self.hands[high])
            if low == winner or (self.rules.payment == "pairwise" and low != assistant):
                money[assistant if low == winner and assistant is not None else high] -= amount
                money[low] += amount
        return money

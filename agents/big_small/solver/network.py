"""The fitted value of positions with a given number of rounds left.

Over the plane of the two stacks, the true value climbs from -1 to 1 in steps along straight lines,
such as "level once the Bettor has doubled". The cards decide where the lines lie. So a network
reads the cards alone, and gives the place, tilt, steepness and height of two dozen steps, and small
tables of corrections for where a single chip counts. It also weighs a few learned patterns, each a
grid over the smaller stacks. One pass prices every stake, at any stacks.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from cardhall.agents.big_small.solver.outlook import OUTLOOKS, Singles, outlooks
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, fast_math, inlined

_PER_DEALER_CARD = 7
_TOTALS = 4
_PER_PLAYER = MAX_CARDS + MAX_DEALER_CARDS + MAX_DEALER_CARDS * _PER_DEALER_CARD + _TOTALS
CARD_FEATURES = 2 * _PER_PLAYER
FEATURES = CARD_FEATURES + 2 * OUTLOOKS

_Array = TypeVar("_Array", bound=Any)  # NumPy's in play, and torch's in training

_FEW_CHIPS = 10.0
_REACH, _CORNER = 13, 5
_RIDGE = 2 * _REACH + 1
TABLE_SIZE = 3 * _RIDGE + _CORNER**2 + 1
TABLE_SCALE = 0.15
_GRID_CHIPS = 36
GRID_CELLS = _GRID_CHIPS**2 + 1  # cell 0 is for all larger stacks, and stays 0
GRID_SCALE = 0.1
PATTERNS = 16
OVERSHOOT = 1.5  # steps add up to more than is needed, so that sure results are exactly -1 and 1
_LEAST_STEEPNESS = 15  # or one wide step takes over early in training, and the others die


def _first_steps() -> Singles:
    """Steps start at the ratios of stacks where the true ones lie, several at the commonest."""
    shifts = {1.0: np.linspace(-0.25, 0.25, 6)}
    shifts |= dict.fromkeys((2, 1 / 2), np.linspace(-0.2, 0.2, 4))
    shifts |= {ratio**power: np.zeros(1) for ratio in (4 / 3, 1.5, 3, 4, 6) for power in (1, -1)}
    leads = np.concatenate([np.full(len(own), (r - 1) / (r + 1)) for r, own in shifts.items()])
    tilts, ones = np.concatenate(list(shifts.values())) - leads, np.ones_like(leads)
    return np.array([leads, tilts, 5 * ones, ones], np.float32)


FIRST_STEPS = _first_steps()  # (place, tilt, root of steepness, root of height; steps)
STEP_SCALE = np.array([[0.03], [0.1], [0.5], [0.1]], np.float32)
OUTPUTS = TABLE_SIZE + FIRST_STEPS.size  # and then a weight for each pattern


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """Those of `champion-v1` and `champion-v2` read no outlooks, and have no patterns."""

    layers: tuple[Singles, ...]  # each (inputs + 1, outputs); the last row is the bias
    patterns: Singles  # (GRID_CELLS, PATTERNS or 0)

    @classmethod
    def of(cls, layers: Iterable[Floats], patterns: Floats) -> Self:
        """Rounded to half precision as in a file, so that saving changes nothing."""
        *own, grids = (each.astype(np.float16).astype(np.float32) for each in (*layers, patterns))
        return cls(tuple(own), grids)

    def features(self, positions: Positions) -> Singles:
        """(positions, inputs): what it reads of their cards."""
        hands, decks = positions.hands.copy(), positions.decks.copy()
        features = card_features(hands, decks, len(self.layers[0]) - 1)
        for player, start in enumerate(range(CARD_FEATURES, features.shape[1], OUTLOOKS)):
            contests = (positions.rounds_left + 1 - player) // 2
            own = outlooks(hands[:, player], decks[:, player], contests)
            features[:, start : start + OUTLOOKS] = own
        return features

    def sweep(self, positions: Positions) -> Floats:
        cards = np.hstack([positions.hands, positions.decks])
        new = np.concatenate([[True], (cards[1:] != cards[:-1]).any(axis=1)])
        signal = self.features(positions[new])
        for depth, layer in enumerate(self.layers):
            signal = (np.maximum(signal, 0, out=signal) if depth else signal) @ layer[:-1]
            signal += layer[-1]
        moved = signal[:, TABLE_SIZE:OUTPUTS].reshape(-1, *FIRST_STEPS.shape)
        steps = lines(*(FIRST_STEPS + STEP_SCALE * moved).swapaxes(0, 1).copy())
        return _sweep(steps, signal, self.patterns, new.cumsum() - 1, positions.chips)


def lines(
    place: _Array, tilt: _Array, steepness: _Array, height: _Array
) -> tuple[_Array, _Array, _Array, _Array]:
    """Each step's weights for the two `coordinates` and for 1, and its share of the climb."""
    steepness, height = steepness**2 + _LEAST_STEEPNESS, height**2
    return steepness, -steepness * tilt, -steepness * place, height / height.sum(1)[:, None]


@inlined
def coordinates(contester: Any, bettor: Any) -> tuple[Any, Any]:
    """The Contester's lead as a share of all chips, and how few they are. Lines stay straight."""
    scale = 1 / (contester + bettor + _FEW_CHIPS)
    return (contester - bettor) * scale, _FEW_CHIPS * scale


@inlined
def table_places(contester: Any, bettor: Any) -> tuple[Any, Any, Any, Any]:
    """The corrections that apply: by lead, by lead after either doubles, and for tiny stacks."""
    tiny = (contester <= _CORNER) & (bettor <= _CORNER)
    return (
        _on_ridge(contester - bettor),
        _on_ridge(contester - 2 * bettor) + _RIDGE,
        _on_ridge(2 * contester - bettor) + 2 * _RIDGE,
        tiny * ((contester - 1) * _CORNER + bettor) + 3 * _RIDGE,
    )


@inlined
def grid_cell(contester: Any, bettor: Any) -> Any:
    on_grid = (contester <= _GRID_CHIPS) & (bettor <= _GRID_CHIPS)
    return on_grid * ((bettor - 1) * _GRID_CHIPS + contester)


@inlined
def _on_ridge(lead: Any) -> Any:
    return np.minimum(np.maximum(lead, -_REACH), _REACH) + _REACH


@fast_math
def _sweep(
    steps: tuple[Singles, ...], outputs: Singles, patterns: Singles, which: Ints, chips: Ints
) -> Floats:
    values = np.empty(chips[:, 0].sum() + len(chips))
    room = chips[:, 0].max() + 32
    lead, fewness = np.empty(room, np.float32), np.empty(room, np.float32)
    climbed, one, start = np.empty(room, np.float32), np.float32(1), 0
    by_lead, by_fewness, constants, heights = steps
    for row in range(len(chips)):
        length, bettor, own = chips[row, 0] + 1, chips[row, 1], which[row]
        padded = length + 15 & -16  # whole vectors, since a scalar tail costs more than they do
        for stack in range(padded):
            lead[stack], fewness[stack] = coordinates(stack, bettor)
            climbed[stack] = 0
        for step in range(heights.shape[1]):
            steep, tilted = by_lead[own, step], by_fewness[own, step]
            constant, height = constants[own, step], heights[own, step]
            for stack in range(padded):
                rise = steep * lead[stack] + tilted * fewness[stack] + constant
                climbed[stack] += height * min(max(rise, -one), one)
        values[start] = -1
        for stack in range(1, length):
            value = OVERSHOOT * climbed[stack]
            for place in table_places(stack, bettor):
                value += TABLE_SCALE * outputs[own, np.uintp(place)]
            cell, weighted = np.uintp(grid_cell(stack, bettor)), np.float32(0)
            for pattern in range(PATTERNS if patterns.shape[1] and cell else 0):
                weighted += outputs[own, OUTPUTS + pattern] * patterns[cell, pattern]
            value += GRID_SCALE * weighted
            values[start + stack] = min(max(value, -1), 1)
        start += length
    return values


@compiled
def card_features(hands: Ints, decks: Ints, width: int) -> Singles:
    """(positions, width): the next Contester's cards, then the Bettor's, and then zeros."""
    features = np.zeros((len(hands), width), np.float32)
    for row in range(len(hands)):
        for player in range(2):
            _describe(hands[row, player], decks[row, player], features[row, player * _PER_PLAYER :])
    return features


@inlined
def _describe(hand: int, deck: int, out: Singles) -> None:
    held = to_come = 0
    for card in range(MAX_CARDS):
        out[card] = hand >> card & 1
        held += hand >> card & 1
        to_come += deck >> card & 1
    below, rank, totals = hand & 1, 0, _PER_PLAYER - _TOTALS
    for dealer in range(1, MAX_DEALER_CARDS + 1):
        equal = hand >> dealer & 1
        if deck >> dealer & 1:
            above = held - below - equal
            # Slots fill from both ends, so that they mean much the same from round to round.
            slot = rank if 2 * rank < to_come else MAX_DEALER_CARDS - to_come + rank
            at = MAX_CARDS + MAX_DEALER_CARDS + slot * _PER_DEALER_CARD
            out[MAX_CARDS + dealer - 1] = 1
            out[at], out[at + 1] = (dealer - 5) / 3, equal
            out[at + 2] = (below - above) / max(held - 1, 1) * 1.5
            out[at + 3], out[at + 4] = below == 0, above == 0
            out[at + 5], out[at + 6] = below == 1, above == 1
            out[totals] += equal / 2
            out[totals + 1] += not equal and below * above == 0
            out[totals + 2] += (below - above) / max(held, 1)
            rank += 1
        below += equal
    out[totals + 3] = _greatest_gain(hand, deck) / (to_come + 2)


@inlined
def _greatest_gain(hand: int, deck: int) -> int:
    """The chips that the highest cards would gain on the lowest dealer cards."""
    gain, card = 0, MAX_CARDS - 1
    for dealer in range(1, MAX_DEALER_CARDS + 1):
        if deck >> dealer & 1:
            while card > 0 and not hand >> card & 1:
                card -= 1
            gain += max(card - dealer, 0)
            card = max(card - 1, 0)
    return gain

"""Zero-sum matrix games with few rows and any number of columns, by the revised simplex method.

With payoffs shifted to be positive, the column player's problem is the linear program
`maximise sum(y) where payoffs @ y <= 1, y >= 0`. It has one constraint a row, so the basis stays
tiny, and its prices are the row player's strategy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, inlined
from cardhall.support.errors import InputError

_SHIFT = 2.0  # makes payoffs from -1 to 1 positive
# Payoffs that differ by little more than rounding can make a basis all but singular. So every
# answer is checked, and one that fails is sought again with the next tolerance.
_TOLERANCES = (1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6)
_GAP, _PIVOT = 100, 100  # the widest duality gap and the smallest pivot, in tolerances
_GREEDY_PIVOTS = 100  # after these comes Bland's rule, which is slow but does not cycle
_MOST_PIVOTS = 2000


class Simplex(NamedTuple):
    """Buffers that one game after another reuses, since allocating costs as much as solving."""

    payoffs: Floats  # (rows, columns), to the row player, from -1 to 1
    gains: Floats  # (columns,)
    inverse: Floats  # (rows, rows), of the basis
    entering: Floats  # (rows,)
    basis: Ints  # (rows,), a column, or -1 - r for the slack of row r
    row_strategy: Floats  # (rows,)
    basis_strategy: Floats  # (rows,), the probability of each column in `basis`


def solve_matrix_game(payoffs: ArrayLike) -> tuple[float, Floats, Floats]:
    """The value to the row player, who maximises, and an optimal strategy for each player."""
    matrix = np.asarray(payoffs, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError("payoffs must be a matrix of finite numbers")
    rows, columns = matrix.shape
    middle, reach = (matrix.max() + matrix.min()) / 2, np.ptp(matrix) / 2 or 1.0
    simplex = new_simplex(rows, columns)
    simplex.payoffs[:] = (matrix - middle) / reach
    value = solve(simplex, rows, columns)
    used = simplex.basis >= 0
    column_strategy = np.zeros(columns)
    np.add.at(column_strategy, simplex.basis[used], simplex.basis_strategy[used])
    return float(middle + reach * value), simplex.row_strategy, column_strategy


@compiled
def new_simplex(rows: int, columns: int) -> Simplex:
    return Simplex(
        np.empty((rows, columns)),
        np.empty(columns),
        np.empty((rows, rows)),
        np.empty(rows),
        np.empty(rows, np.int64),
        np.empty(rows),
        np.empty(rows),
    )


@compiled
def solve(simplex: Simplex, rows: int, columns: int) -> float:
    """The value of the game in the top left of `payoffs`. The strategies stay in `simplex`."""
    for tolerance in _TOLERANCES:
        if _optimise(simplex, rows, columns, tolerance):
            value = _normalise(simplex, rows, tolerance)
            if abs(_upper_bound(simplex, rows) - value) <= _GAP * tolerance:
                return value
    raise ArithmeticError("the simplex method did not converge")


@inlined
def _optimise(simplex: Simplex, rows: int, columns: int, tolerance: float) -> bool:
    payoffs, gains, inverse, entering, basis, prices, levels = simplex
    for row in range(rows):
        for other in range(rows):
            inverse[row, other] = row == other
        basis[row], prices[row], levels[row] = -1 - row, 0.0, 1.0
    for pivots in range(_MOST_PIVOTS):
        careful = pivots >= _GREEDY_PIVOTS
        enough = tolerance if careful else np.inf
        column, gain = _best_column(payoffs, gains, prices, rows, columns, enough)
        if gain <= tolerance:
            return True
        _express(payoffs, inverse, entering, rows, column)
        leaving = _tightest_row(entering, levels, basis, rows, tolerance, careful)
        if leaving < 0:
            break
        _pivot(inverse, entering, levels, rows, leaving)
        basis[leaving] = column
        for row in range(rows):
            prices[row] += gain * inverse[leaving, row]
    return False


@inlined
def _best_column(
    payoffs: Floats, gains: Floats, prices: Floats, rows: int, columns: int, enough: float
) -> tuple[int, float]:
    base = 1.0
    for row in range(rows):
        base -= _SHIFT * prices[row]
    for column in range(columns):
        gains[column] = base
    for row in range(rows):
        price = prices[row]
        if price != 0:
            for column in range(columns):
                gains[column] -= price * payoffs[row, column]
    best, most = 0, 0.0
    for column in range(-rows, columns):
        gain = gains[column] if column >= 0 else -prices[-1 - column]
        if gain > most:
            best, most = column, gain
            if gain > enough:
                break
    return best, most


@inlined
def _express(payoffs: Floats, inverse: Floats, entering: Floats, rows: int, column: int) -> None:
    """Write a column in terms of the basis."""
    for row in range(rows):
        if column < 0:
            entering[row] = inverse[row, -1 - column]
        else:
            total = 0.0
            for other in range(rows):
                total += inverse[row, other] * (payoffs[other, column] + _SHIFT)
            entering[row] = total


@inlined
def _tightest_row(
    entering: Floats, levels: Floats, basis: Ints, rows: int, tolerance: float, lowest: bool
) -> int:
    """Harris's ratio test: of the rows that bind about first, the one with the largest pivot."""
    step, least = np.inf, _PIVOT * tolerance
    for row in range(rows):
        if entering[row] > least:
            step = min(step, (levels[row] + tolerance) / entering[row])
    best = -1
    for row in range(rows):
        binds = entering[row] > least and levels[row] <= step * entering[row]
        if binds and (
            best < 0 or (basis[row] < basis[best] if lowest else entering[row] > entering[best])
        ):
            best = row
    return best


@inlined
def _pivot(inverse: Floats, entering: Floats, levels: Floats, rows: int, leaving: int) -> None:
    scale = 1 / entering[leaving]
    levels[leaving] *= scale
    for other in range(rows):
        inverse[leaving, other] *= scale
    for row in range(rows):
        factor = entering[row]
        if row != leaving and factor != 0:
            levels[row] = max(levels[row] - factor * levels[leaving], 0.0)
            for other in range(rows):
                inverse[row, other] -= factor * inverse[leaving, other]


@inlined
def _normalise(simplex: Simplex, rows: int, tolerance: float) -> float:
    """Turn both solutions into probabilities, and return the least that the row player gets."""
    basis, prices, levels = simplex.basis, simplex.row_strategy, simplex.basis_strategy
    priced = staked = 0.0
    for row in range(rows):
        prices[row] = prices[row] if prices[row] > tolerance else 0.0
        levels[row] = levels[row] if basis[row] >= 0 and levels[row] > tolerance else 0.0
        priced += prices[row]
        staked += levels[row]
    for row in range(rows):
        prices[row] /= priced
        levels[row] /= staked
    return 1 / priced - _SHIFT


@inlined
def _upper_bound(simplex: Simplex, rows: int) -> float:
    """The most that the column player's strategy gives away."""
    payoffs, basis, probabilities = simplex.payoffs, simplex.basis, simplex.basis_strategy
    most = -np.inf
    for row in range(rows):
        total = 0.0
        for place in range(rows):
            if probabilities[place] > 0:
                total += probabilities[place] * payoffs[row, basis[place]]
        most = max(most, total)
    return most

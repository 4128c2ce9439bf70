"""Big Small as the compiled loops take it: the rules in force as a record, and its functions."""

import numpy as np

from cardhall.envs.big_small import actions as ladder
from cardhall.envs.big_small.observation import (
    CHIP_SCALE,
    SIGHT,
    Sight,
    sight_of,
    write_observation,
)
from cardhall.envs.big_small.rules import (
    BETS_AT_ONCE,
    MOST_CHIPS,
    RULE_BOOK,
    STATE,
    GameState,
    RuleBook,
    Rules,
    deal,
    is_legal,
    legal_moves,
    most_moves,
    payoff_of,
    play,
    winner_of,
)
from cardhall.envs.core.arrays import Ints, Record, Records
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.loops import Kernel, Loops
from cardhall.support.compiled import inlined, record_type
from cardhall.support.errors import InputError
from cardhall.support.options import remembered


@remembered
def rule_book(rules: Rules) -> Records:
    """An array of one `RULE_BOOK`."""
    books = np.zeros(1, RULE_BOOK)
    for name in ("rounds", "dealer_cards", "cards", "chips"):
        books[name] = getattr(rules, name)
    stacks = np.arange(books["chip_logs"].size, dtype=np.float32)
    books["chip_logs"] = np.log2(stacks + 1) / CHIP_SCALE
    return books


@inlined
def _is_legal(game: GameState, move: int, rules: RuleBook) -> bool:
    hand, chips = game.hands[game.seat], game.chips[game.seat]
    return not game.done and bool(is_legal(move, hand, chips, game.seat == game.contester))


@inlined
def _write_result(game: GameState, rules: RuleBook, result: Ints) -> int:
    for seat in range(2):
        result[0, seat] = payoff_of(game.chips[seat], game.chips[1 - seat])
        result[1, seat] = game.chips[seat]
    return winner_of(game.chips[0], game.chips[1])


@inlined
def _check_sight(sight: Sight, rules: RuleBook) -> None:
    if not 0 <= sight.chips[0] | sight.chips[1] < MOST_CHIPS:
        raise InputError("the view's chips holds a number that no game can have")


@inlined
def _legal_moves(sight: Sight, rules: RuleBook, moves: Ints) -> int:
    if most_moves(sight.chips[0], sight.contesting) + BETS_AT_ONCE > len(moves):
        return -1
    return legal_moves(sight.hands[0], sight.chips[0], sight.contesting, moves)


@inlined
def _legal_actions(sight: Sight, rules: RuleBook, options: Record, actions: Ints) -> int:
    if options.exact:
        return _legal_moves(sight, rules, actions)
    return ladder.legal_actions(sight.hands[0], sight.chips[0], sight.contesting, actions)


@inlined
def _move_for(game: GameState, action: int, rules: RuleBook, options: Record) -> int:
    if options.exact:
        return action
    known = 0 <= action < ladder.ACTION_COUNT
    return int(ladder.to_moves(game.chips[game.seat], action)) if known else NO_MOVE


@inlined
def _reward_of(game: GameState, seat: int, payoff: int, rules: RuleBook, options: Record) -> float:
    return float(payoff if options.win else game.chips[seat] - game.chips[1 - seat])


OPTIONS = record_type(exact=np.bool_, tracker=np.bool_, win=np.bool_)
_KERNEL = Kernel(
    state_type=STATE,
    sight_type=SIGHT,
    details=1,  # chips
    move_type=np.dtype(np.int32),  # which halves the traffic, as a long stack has thousands of bets
    spare_moves=BETS_AT_ONCE,
    deal=deal,
    is_legal=_is_legal,
    play=play,
    write_result=_write_result,
    sight_of=sight_of,
    check_sight=_check_sight,
    legal_moves=_legal_moves,
    write_observation=write_observation,
    legal_actions=_legal_actions,
    move_for=_move_for,
    reward_of=_reward_of,
)
LOOPS = Loops(_KERNEL, rule_book)

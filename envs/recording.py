"""What a game must tell, for its games to be stored as records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cardhall.envs.engine import Outcome

Fields = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    """What a game must tell, for its games to be written as records and replayed."""

    # For each game of an engine: the reset options that begin it, and its `moves` as text.
    describe: Callable[[Any], list[Fields]]
    # A record's `expect`, from one row of an outcome and the bet.
    result: Callable[[Outcome, int, int], Fields]
    # Checks that a record's reset options leave nothing to chance, and gives the rules they imply.
    implied_rules: Callable[[Mapping[str, Any]], Fields]
    has_bet: bool = False
    counts_moves: bool = False  # whether an outcome lists how many legal moves each turn had

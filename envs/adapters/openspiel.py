"""The games in OpenSpiel. Importing this registers "cardhall_big2" and "cardhall_big_small".

A game's parameters are the options of its envs, and its actions are theirs too.
"""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pyspiel

from cardhall.envs.core import registry
from cardhall.envs.core.chance import Chance, chance_of
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError
from cardhall.support.options import option_names, values_of

__all__ = ["Game", "State", "load", "register"]

# OpenSpiel has no None, so these stand for it among the parameters.
_NO_PRESET, _NO_NUMBER = "", -1
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)
_KINDS: dict[str, type["Game"]] = {}


def register(game: str | registry.Game) -> str:
    """Make a game known to `pyspiel.load_game`, and return its name there."""
    game = registry.find_game(game)
    name = f"cardhall_{game.name.replace('-', '_')}"
    if name not in _KINDS:
        _KINDS[name] = type(name, (Game,), {"game": game, "_type": _game_type(game, name)})
        pyspiel.register_game(_KINDS[name]._type, _KINDS[name])
    return name


def load(game: str | registry.Game, **options: Any) -> "Game":
    """`pyspiel.load_game`, from a game's name and the options of its envs, `rules` included."""
    game = registry.find_game(game)
    encoding = game.configure(**options)
    loaded = _loaded(register(game), _parameters(game, encoding))
    if loaded.encoding != encoding:
        raise InputError(f"in OpenSpiel, {game.name} takes only {', '.join(_defaults(game))}")
    return loaded


class Game(pyspiel.Game):  # type: ignore[misc]
    """The whole deal is drawn before the first move."""

    game: registry.Game
    _type: Any

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        given = _given(parameters or {}, _defaults(self.game))
        self.encoding = encoding = self.game.configure(**given)
        self.chance = chance_of(self.game, encoding.rules)
        players = encoding.rules.players
        info = pyspiel.GameInfo(
            num_distinct_actions=encoding.action_count,
            max_chance_outcomes=self.chance.outcome_count,
            num_players=players,
            min_utility=encoding.worst_reward,
            max_utility=-encoding.worst_reward * max(players - 1, 1),
            utility_sum=0.0,
            max_game_length=self.chance.most_moves,
        )
        super().__init__(self._type, info, _parameters(self.game, encoding))

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, (self._type.short_name, self.get_parameters())

    def new_initial_state(self) -> "State":
        return State(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.chance.most_draws

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> "_Observer":
        if isinstance(kind, dict):  # OpenSpiel passes the parameters alone when there is no kind
            kind, parameters = None, kind
        own_cards = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if parameters or (kind and not (kind.public_info and kind.private_info == own_cards)):
            raise InputError("the only observers are those of one seat, with no parameters")
        return _Observer(self.encoding, bool(kind and kind.perfect_recall))

    def changed(self, **options: Any) -> "Game":
        """The same game, but for these options."""
        return load(self.game, **values_of(self.encoding) | options)

    def imagine(self, view: View, seed: int, row: int = 0) -> "State":
        """A state that the seat of one row cannot tell from its view. The hidden cards are new."""
        if view.rules != self.encoding.rules:
            raise InputError(f"the view has {view.rules}, and the game {self.encoding.rules}")
        state = self.new_initial_state()
        state.replay(*self.chance.imagined(view[row], seed))
        return state


@dataclass(frozen=True, eq=False)
class _Node:
    """A point in the game tree. It never changes, so the clones of a state share it."""

    chance: Chance
    encoding: Encoding[Any]
    draws: tuple[int, ...] = ()
    engine: Engine[Any, Any] | None = None  # once the deal is complete

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def player(self) -> int:
        if self.engine is None:
            return int(pyspiel.PlayerId.CHANCE)
        return _TERMINAL if self.engine.done[0] else int(self.engine.seat[0])

    @cached_property
    def outcomes(self) -> list[int]:
        return self.chance.outcomes(self.draws)

    @cached_property
    def actions(self) -> list[int]:
        actions: list[int] = self.encoding.mask(self.view()).nonzero()[1].tolist()
        return actions

    def view(self, seat: int | None = None, history: bool = False) -> View:
        if self.engine is None:
            raise InputError("the deal is not complete")
        view: View = self.engine.view(None, seat, history)
        return view

    def after_draw(self, outcome: int) -> Self:
        if outcome not in self.outcomes:
            raise IllegalMoveError(f"{outcome} cannot be drawn now")
        drawn = replace(self, draws=(*self.draws, outcome))
        return drawn if drawn.outcomes else replace(drawn, engine=self.chance.dealt(drawn.draws))

    def after_move(self, move: int) -> "_Node":
        assert self.engine is not None
        engine = self.engine.copy()
        engine.advance([move])
        return _Node(self.chance, self.encoding, self.draws, engine)


class State(pyspiel.State):  # type: ignore[misc]
    """An illegal action raises `IllegalMoveError`, and changes nothing."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._node = _Node(game.chance, game.encoding)
        self._replayed = NO_MOVE

    def view(self, player: int | None = None) -> View:
        """What a seat may know, by default the one to move, as cardhall's agents take it."""
        return self._node.view(player, history=True)

    def replay(self, draws: list[int], moves: list[int]) -> None:
        """Applies chance outcomes and then the engine's moves, which may have no action id."""
        for outcome in draws:
            self.apply_action(outcome)
        for move in moves:
            action = self._node.encoding.to_actions(self._node.view(), np.array([move]))[0]
            self._replayed = move
            self.apply_action(int(action))

    def current_player(self) -> int:
        return self._node.player

    def is_terminal(self) -> bool:
        return self._node.player == _TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = self._node.outcomes
        return [(outcome, 1 / len(outcomes)) for outcome in outcomes]

    def returns(self) -> list[float]:
        node = self._node
        if node.engine is None or not self.is_terminal():
            return [0.0] * int(node.encoding.rules.players)
        rewards: list[float] = node.encoding.rewards(node.engine.outcome())[0].tolist()
        return rewards

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "State":
        state: State = self.get_game().imagine(self.view(player), int(sampler() * 2**53))
        return state

    def __str__(self) -> str:
        node = self._node
        lines = [", ".join(map(node.chance.text, node.draws))]
        if node.engine is not None:
            lines += [_in_words(self, seat, True) for seat in range(node.encoding.rules.players)]
        return "\n".join(lines)

    def _legal_actions(self, player: int) -> list[int]:
        return self._node.actions

    def _apply_action(self, action: int) -> None:
        node, move = self._node, self._replayed
        self._replayed = NO_MOVE
        if node.engine is None:
            self._node = node.after_draw(action)
            return
        if move == NO_MOVE:
            move = node.encoding.action_to_move(node.view(), action)
        self._node = node.after_move(move)

    def _action_to_string(self, player: int, action: int) -> str:
        node = self._node
        if player == pyspiel.PlayerId.CHANCE:
            return node.chance.text(action)
        if node.engine is None or not 0 <= action < node.encoding.action_count:
            return f"action {action}"
        view = node.view(player)
        move = int(node.encoding.to_moves(view, np.array([action]))[0])
        return f"action {action}" if move == NO_MOVE else view.move_text(move)


class _Observer:
    """With perfect recall, the tensor is the observation of `history=True` where a game has it."""

    def __init__(self, encoding: Encoding[Any], perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        recall: dict[str, Any] = {"history": perfect_recall} if hasattr(encoding, "history") else {}
        self._encoding = replace(encoding, **recall)
        self.tensor = np.zeros(self._encoding.layout.size, np.float32)
        self.dict = vars(self._encoding.layout(self.tensor))

    def set_from(self, state: State, player: int) -> None:
        if state.is_chance_node():
            self.tensor.fill(0)
        else:
            self._encoding.observe(state.view(player), self.tensor[None])

    def string_from(self, state: State, player: int) -> str:
        if state.is_chance_node():
            return f"seat {player} waits for the deal"
        return _in_words(state, player, self._perfect_recall)


def _in_words(state: State, seat: int, perfect_recall: bool) -> str:
    view = state.view(seat)
    view.to_move[:] = False  # which spares listing the legal moves
    known = vars(view.readable())
    left_out = ("legal", "rules", "seat", "to_move", *([] if perfect_recall else ["history"]))
    facts = "; ".join(f"{name} {value}" for name, value in known.items() if name not in left_out)
    mover = "over" if state.is_terminal() else f"seat {state.current_player()} to move"
    return f"seat {seat}; {mover}; {facts}".replace("'", "")


def _loaded(name: str, parameters: dict[str, Any]) -> Game:
    game: Game = pyspiel.load_game(name, parameters)
    return game


def _given(parameters: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults that OpenSpiel fills in, which must not override a preset.

    It passes the parameters that were named in alphabetical order, and then the others likewise.
    """
    names = list(parameters)
    named = next((names[:end] for end in range(1, len(names)) if names[end] < names[end - 1]), [])
    return {
        name: value
        for name, value in parameters.items()
        if value != defaults.get(name) or (name in named and value not in (_NO_PRESET, _NO_NUMBER))
    }


def _parameters(game: registry.Game, encoding: Encoding[Any]) -> dict[str, Any]:
    """With a preset as its switches."""
    values = values_of(encoding) | asdict(encoding.rules)
    return {
        name: default if values.get(name) is None else values[name]
        for name, default in _defaults(game).items()
    }


@lru_cache
def _defaults(game: registry.Game) -> dict[str, Any]:
    """The parameters. `history` is none, as OpenSpiel has an observer with it and one without."""
    defaults: dict[str, Any] = {}
    for kind in (game.engine.rules_type, game.encoding):
        parameters = inspect.signature(kind).parameters
        defaults |= {name: parameters[name].default for name in option_names(kind)}
    for name in [name for name, value in defaults.items() if value is None]:
        defaults[name] = _NO_PRESET if name == "preset" else _NO_NUMBER
    usable = (name for name in defaults if isinstance(defaults[name], int | float | str))
    return {name: defaults[name] for name in usable if name != "history"}


def _game_type(game: registry.Game, name: str) -> Any:
    kinds, defaults = pyspiel.GameType, _defaults(game)
    players = [each for each in range(1, 11) if _seats(game, each)]
    return kinds(
        short_name=name,
        long_name=f"cardhall {game.name}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=max(players),
        min_num_players=min(players),
        provides_information_state_string=True,
        provides_information_state_tensor="history" in option_names(game.encoding),
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=defaults,
    )


def _seats(game: registry.Game, players: int) -> bool:
    """Whether the game can be played by so many."""
    try:
        return bool(game.rules().players == players or game.rules(players=players))
    except InputError:
        return False


for _name in registry.game_names():
    register(_name)

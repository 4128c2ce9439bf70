"""Plays a batch of games where the network learns, so that a GPU need not wait for processors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cardhall.agents.features import Features
from cardhall.agents.network import Shape
from cardhall.envs.core.arrays import where_true
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError
from cardhall.train.kernels import Kernels
from cardhall.train.runs.torch_network import Layers, joined, precision
from cardhall.train.self_play.experience import Experience, chances_to_keep
from cardhall.train.self_play.games import SHARE_WITHOUT_HISTORY, Batch, Played, opponent_moves

_VALUES_AT_ONCE = 2**18


class Described(NamedTuple):
    """As from `Features`, in float32."""

    states: Tensor
    moves: Tensor
    hidden: Tensor
    decoys: Tensor  # `hidden` for other cards that fit the view
    legal: Tensor  # the move of each row of `moves`


class Tables(ABC):
    """Games on a device. They stop only where a seat has a choice, and at the end."""

    features_version: ClassVar[int]

    def __init__(self, kernels: Kernels, size: int, variants: Sequence[Any], seats: int) -> None:
        self._kernels = kernels
        self.variant = torch.zeros(size, dtype=torch.int64, device=kernels.device)  # set it first
        self.seat = torch.zeros_like(self.variant)
        self.options = torch.zeros_like(self.variant)  # how many; none once a game is over
        self.payoffs = self.variant.new_zeros(size, seats)

    @abstractmethod
    def deal(self, seeds: Tensor) -> None:
        """Starts a game at each of the first tables."""

    @abstractmethod
    def advance(self, moves: Tensor) -> None:
        """Makes a move, which must be legal, at each of the first tables whose game goes on."""

    @abstractmethod
    def describe(self, tables: Tensor, offsets: Tensor, recalls: Tensor) -> Described:
        """`offsets` say where each table's options begin, and `recalls` who reads the history."""

    @abstractmethod
    def copy_into(self, engine: Any) -> None:
        """Overwrites an engine's games with those of the first tables, which have its rules."""


@dataclass(eq=False)
class _Decisions:
    tables: Tensor
    seats: Tensor
    states: Tensor
    hidden: Tensor
    decoys: Tensor
    counts: Tensor
    moves: Tensor
    chosen: Tensor
    log_chances: Tensor


class DeviceGames:
    """Only the games against a batch's opponent have its rules. The others each draw their own."""

    def __init__(
        self,
        game: Game,
        features: Features,
        shape: Shape,
        variants: Sequence[Any],
        size: int,
        device: torch.device,
        bfloat16: bool,
    ) -> None:
        kind = resolve_name(features.tables) if features.tables else None
        if kind is None or kind.features_version != features.version:
            raise InputError(
                f"{game.name} with version {features.version} of its features cannot play on the "
                "device; leave out play_on_device"
            )
        self._variants = list(dict.fromkeys(variants))
        self._mix = np.array([self._variants.index(rules) for rules in variants])
        self._tables: Tables = kind(Kernels(device), size, self._variants)
        self._features = features
        self._shape = shape
        self._device = device
        self._bfloat16 = bfloat16
        self._layers = Layers(shape.layers(features)).to(device)
        scales = [features.reward_scale(game, rules) for rules in self._variants]
        self._scales = torch.tensor(scales, dtype=torch.float32, device=device)
        self._players = torch.tensor([rules.players for rules in self._variants], device=device)
        self._luck = torch.Generator(device)
        # A stream of its own lets the device play the next games while it learns from the last.
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]
        if self._stream:
            torch.cuda.synchronize(device)

    @torch.no_grad()
    def play(self, batch: Batch) -> Played:
        """The learner counts the CPU time, as that is its own process's."""
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            pooled = self._deal(batch)
            with precision(self._device, self._bfloat16):
                turns = self._play_out(batch, pooled)
                decisions = sum(len(turn.tables) for turn in turns)
                experience = self._experience(batch, pooled, turns) if turns else None
            if self._stream:
                self._stream.synchronize()
        return Played(experience, decisions, 0.0)

    def _deal(self, batch: Batch) -> int:
        """Returns how many of the first tables seat the opponent."""
        rng = np.random.default_rng(batch.seed)
        self._luck.manual_seed(int(rng.integers(2**63)))
        batch.opponent.reseed(int(rng.integers(2**63)))
        weights = batch.learner.weights.items()
        self._layers.load_state_dict({name: torch.from_numpy(each) for name, each in weights})
        pooled = int(rng.binomial(batch.games, batch.pool))
        variants = np.full(batch.games, self._variants.index(batch.rules))
        # A GPU runs neighbouring threads in step, which is quickest if they have the same rules.
        variants[pooled:] = np.sort(rng.choice(self._mix, batch.games - pooled))
        self._tables.variant[: batch.games] = torch.from_numpy(variants)
        self._tables.deal(torch.from_numpy(rng.integers(2**63, size=batch.games)).to(self._device))
        return pooled

    def _play_out(self, batch: Batch, pooled: int) -> list[_Decisions]:
        tables = self._tables
        turns: list[_Decisions] = []
        recalls = self._random(batch.games) >= SHARE_WITHOUT_HISTORY
        recalls &= self._shape.history
        options, seats = tables.options[: batch.games], tables.seat[: batch.games]
        engine = batch.game.engine(max(pooled, 1), batch.rules, seed=0)  # what the opponent sees
        while True:
            ours = options > 0
            ours[:pooled] &= seats[:pooled] == 0
            own = ours.nonzero()[:, 0]
            theirs = where_true(((options[:pooled] > 0) & ~ours[:pooled]).cpu().numpy())
            if not len(own) and not len(theirs):
                return turns
            if len(theirs):
                tables.copy_into(engine)
            moves = torch.zeros_like(options)
            if len(own):
                moves[own], turn = self._decide(own, recalls[own])
                turns.append(turn)
            if len(theirs):  # the processor does this while the device does the above
                answers = np.stack((theirs, opponent_moves(batch.opponent, engine, theirs)))
                places, their_moves = torch.from_numpy(answers).to(self._device)
                moves[places] = their_moves
            tables.advance(moves)

    def _decide(self, own: Tensor, recalls: Tensor) -> tuple[Tensor, _Decisions]:
        counts = self._tables.options[own]
        offsets = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
        *features, legal = self._tables.describe(own, offsets, recalls)
        states, moves, hidden, decoys = (each.bfloat16() for each in features)
        states = states if self._shape.history else states[:, : self._features.state_size]
        decoys = decoys if self._shape.guess else decoys[:, :0]
        rows = torch.repeat_interleave(counts, output_size=len(legal))
        summary = self._layers.summarise(self._as_input(states))
        choice = self._layers.choice(summary, self._as_input(moves), rows)
        picks = choice.sample(self._random(len(legal)))
        chosen, log_chances = picks - offsets[:-1], choice.log_probs[picks]
        seats = self._tables.seat[own]
        made = _Decisions(own, seats, states, hidden, decoys, counts, moves, chosen, log_chances)
        return legal[picks], made

    def _experience(self, batch: Batch, pooled: int, turns: list[_Decisions]) -> Experience[Tensor]:
        sizes = [len(turn.tables) for turn in turns]
        made = joined(turns, self._device)
        turns.clear()  # they fill much of the device
        is_pooled = made.tables < pooled
        values = self._values(made, is_pooled, torch.tensor(batch.opponent_bias))
        returns = self._returns(made, sizes, values, batch.gae_lambda)
        advantages = returns[:, 0] - values[:, 0]
        chances = chances_to_keep(advantages, made.log_chances, batch.keep)
        is_kept = self._random(len(chances)) < chances
        is_kept[chances.argmax()] = True
        kept = is_kept.nonzero()[:, 0] if batch.keep < 1 else slice(None)
        options = is_kept.repeat_interleave(made.counts) if batch.keep < 1 else slice(None)
        return Experience(
            states=made.states[kept],
            hidden=made.hidden[kept],
            decoys=made.decoys[kept],
            counts=made.counts[kept],
            moves=made.moves[options],
            chosen=made.chosen[kept],
            log_chances=made.log_chances[kept],
            opponents=is_pooled[kept] * batch.opponent_index,
            returns=returns[kept],
            advantages=advantages[kept],
            surprises=advantages[kept],
            worths=made.log_chances.new_zeros(len(made.moves))[options],
            weights=1 / chances[kept],
        )

    def _values(self, made: _Decisions, is_pooled: Tensor, bias: Tensor) -> Tensor:
        bias = self._as_input(bias.to(self._device))
        values = []
        for start in range(0, len(is_pooled), _VALUES_AT_ONCE):
            rows = slice(start, start + _VALUES_AT_ONCE)
            states, hidden = self._as_input(made.states[rows]), self._as_input(made.hidden[rows])
            values.append(self._layers.estimate(states, hidden, is_pooled[rows, None] * bias))
        return torch.cat(values)

    def _returns(
        self, made: _Decisions, sizes: list[int], values: Tensor, gae_lambda: float
    ) -> Tensor:
        """As `Trajectories.lambda_returns`, a turn of all the tables at a time."""
        tables, seats = self._tables, values.shape[1]
        later = (tables.payoffs / self._scales[tables.variant, None]).ravel()
        columns = torch.arange(seats, device=self._device)
        players = self._players[tables.variant[made.tables], None]
        seated = columns < players
        places = torch.where(seated, (made.seats[:, None] + columns) % players, columns)
        places += seats * made.tables[:, None]
        returns = torch.empty_like(values)
        by_turn = (torch.split(each, sizes)[::-1] for each in (places, values * seated, returns))
        for own_places, own_values, own_returns in zip(*by_turn, strict=True):
            own_returns.copy_(later[own_places])
            later[own_places] = own_values.lerp(own_returns, gae_lambda)
        return returns

    def _as_input(self, numbers: Tensor) -> Tensor:
        return numbers.bfloat16() if self._bfloat16 else numbers.float()

    def _random(self, count: int) -> Tensor:
        return torch.rand(count, generator=self._luck, device=self._device)

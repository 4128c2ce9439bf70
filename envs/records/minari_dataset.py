"""Writes records as a Minari dataset. Minari is imported only when that is asked for."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints, take_rows, where_true
from cardhall.envs.core.encoding import Encoding, ObservationForm, action_space
from cardhall.envs.records.decisions import Decisions, decisions_of, encode
from cardhall.envs.records.format import Record, Records
from cardhall.envs.records.replaying import Playback
from cardhall.support.errors import InputError, brief, needs_extra
from cardhall.support.files import writing
from cardhall.support.terminal import printable

if TYPE_CHECKING:
    from minari import MinariDataset

_AT_ONCE = 256  # episodes for each opening of the file
_LONGEST_NAME = 200
_EPISODE_OVERHEAD = 2**16  # bytes of HDF5's own, generously


@dataclass(eq=False)
class Steps:
    observations: Floats  # (steps + 1, size)
    masks: NDArray[np.int8]  # (steps + 1, actions)
    actions: Ints  # (steps,)
    rewards: Floats  # (steps,)
    terminations: Bools  # (steps,)
    truncations: Bools  # (steps,)


@dataclass(frozen=True)
class Episode:
    """One seat's game, as the Gymnasium env would have shown it to that seat."""

    record: Record
    number: int  # of the record, from 0
    seat: int
    encoding: Encoding[Any]
    steps: Steps

    @property
    def player(self) -> str:
        return self.record.names[self.seat] if self.seat < len(self.record.names) else ""


def to_minari(
    records: Records,
    dataset_id: str,
    /,
    *,
    player: str | None = None,
    observation: str = "flat",
    **options: Any,
) -> "MinariDataset":
    """A new local dataset, with an episode for each seat of each record, or only for `player`'s.

    `observation` and `options` are the Gymnasium env's, such as `actions`, `stakes` and `reward`.
    """
    with needs_extra("minari", "a Minari dataset"):
        import h5py  # noqa: F401 (Minari itself would miss it only halfway through)
        import minari
        from minari.storage import get_dataset_path

    form, namespace = ObservationForm(observation), _namespace_of(dataset_id)
    root = get_dataset_path().absolute()
    _require_free(root, dataset_id)
    chosen = (each for each in _episodes(records, options) if player in (None, each.player))
    if (first := next(chosen, None)) is None:
        who = "anybody" if player is None else f"a player named {brief(player)}"
        raise InputError(f"the records have no step by {who}")
    # Minari overlooks hidden folders, so the dataset appears whole or not at all.
    with writing(root / dataset_id), TemporaryDirectory(prefix=".cardhall-", dir=root) as scratch:
        draft = Path(scratch, "dataset")
        draft.mkdir()
        _write(draft / "data", dataset_id, first, chosen, form)
        _require_free(root, dataset_id)
        _add_namespace(namespace)
        draft.rename(root / dataset_id)  # fails if another writer has just filled the place
    return minari.MinariDataset(root / dataset_id / "data")


def _episodes(records: Records, options: dict[str, Any]) -> Iterator[Episode]:
    """By record and then by seat, in constant memory. A seat without a whole step has none."""
    for number, (record, encoding, seats) in enumerate(encode(records, options, _steps_by_seat)):
        for seat, steps in enumerate(seats):
            if len(steps.actions):
                yield Episode(record, number, seat, encoding, steps)


def _steps_by_seat(playback: Playback, encoding: Encoding[Any]) -> list[list[Steps]]:
    by_record = decisions_of(playback, encoding)
    steps: list[list[Steps]] = [[] for _ in by_record]
    for seat in range(encoding.rules.players):
        view, finished = playback.engine.view(seats=seat), playback.engine.done
        observations, masks = encoding.observe(view), encoding.mask(view)
        for row, decisions in enumerate(by_record):
            own = take_rows(decisions, where_true(decisions.seats == seat))
            # In an unfinished game, what follows a seat's last move shows only at its next turn.
            shown = slice(row, row + int(finished[row] or view.to_move[row]))
            steps[row].append(_steps(own, observations[shown], masks[shown]))
    return steps


def _steps(own: Decisions, last_observation: Floats, last_mask: NDArray[np.int8]) -> Steps:
    """The last observation and mask have one row, or none if the last move led to no state."""
    observations = np.concatenate((own.observations, last_observation))
    count = max(len(observations) - 1, 0)
    terminations = own.terminals[:count]
    truncations = (np.arange(count) == count - 1) & ~terminations
    masks = np.concatenate((own.masks, last_mask))
    return Steps(
        observations, masks, own.actions[:count], own.rewards[:count], terminations, truncations
    )


def _namespace_of(dataset_id: str) -> str | None:
    from minari.dataset.minari_dataset import parse_dataset_id

    try:
        if len(dataset_id) <= _LONGEST_NAME and "//" not in dataset_id:
            namespace: str | None = parse_dataset_id(dataset_id)[0]
            return namespace
    except (TypeError, ValueError):  # the first when the version is missing
        pass
    raise InputError(f"{brief(dataset_id)} is no Minari id, such as big2/expert-v0")


def _require_free(root: Path, dataset_id: str) -> None:
    if os.path.lexists(root / dataset_id):
        raise InputError(f"{root / dataset_id} exists; choose another name or version")
    # To Minari, any folder that holds one named "data" is a dataset, and holds no others.
    for namespace in Path(dataset_id).parents[:-1]:
        if namespace.name == "data" or (root / namespace / "data").exists():
            raise InputError(f"Minari would not find a dataset inside {root / namespace}")


def _add_namespace(name: str | None) -> None:
    from minari.namespace import create_namespace, list_local_namespaces

    if name is not None and name not in list_local_namespaces():
        create_namespace(name)


def _write(
    path: Path,
    dataset_id: str,
    first: Episode,
    others: Iterator[Episode],
    form: ObservationForm,
) -> None:
    import minari
    from minari.dataset.minari_storage import MinariStorage

    storage = MinariStorage.new(
        path, form.space(first.encoding), action_space(first.encoding), data_format="hdf5"
    )
    remaining, same_rules = chain([first], others), True
    while batch := list(islice(remaining, _AT_ONCE)):
        places = range(storage.total_episodes, storage.total_episodes + len(batch))
        _require_room(path, batch)
        storage.update_episodes(_buffer(episode, form) for episode in batch)
        storage.update_episode_metadata(map(_origin, batch), places)
        same_rules &= all(episode.encoding == first.encoding for episode in batch)
    metadata = {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "description": f"Recorded games of {first.record.game.name}, an episode for each seat.",
    }
    storage.update_metadata(metadata | ({"env_spec": _env_spec(first, form)} if same_rules else {}))


def _require_room(folder: Path, batch: list[Episode]) -> None:
    """HDF5 crashes the process if a write fails, so a larger, plain write goes first."""
    arrays = (array for episode in batch for array in vars(episode.steps).values())
    needed = 2 * sum(array.nbytes for array in arrays) + _EPISODE_OVERHEAD * len(batch)
    filler = os.urandom(_EPISODE_OVERHEAD * 4)  # zeros would take no room on a disk that compresses
    (path,) = folder.glob("*.hdf5")
    size = path.stat().st_size
    with path.open("ab") as file:
        file.writelines(filler[: needed - done] for done in range(0, needed, len(filler)))
    os.truncate(path, size)


def _buffer(episode: Episode, form: ObservationForm) -> Any:
    from minari.data_collector import EpisodeBuffer

    arrays: dict[str, Any] = dict(vars(episode.steps))
    observations, infos = form.pack(arrays.pop("observations"), arrays.pop("masks"))
    return EpisodeBuffer(observations=observations, infos=infos, **arrays)


def _origin(episode: Episode) -> dict[str, Any]:
    player = printable(episode.player, _LONGEST_NAME)  # HDF5 cannot store every character
    return {"record": episode.number, "seat": episode.seat, "player": player}


def _env_spec(episode: Episode, form: ObservationForm) -> str:
    options = asdict(episode.record.rules) | asdict(episode.encoding)
    del options["rules"]
    spec = gymnasium.spec(episode.record.game.gymnasium_id)
    return replace(spec, kwargs=spec.kwargs | options | {"observation": form.name}).to_json()

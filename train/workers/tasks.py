"""How a task and its outcome travel, and what a worker does in between."""

import pickle
import sys
import traceback
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle

from cardhall.support.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
Reply = tuple[bytes, list[Any]]  # a pickle, and its arrays' memory, which is spared a copy

ATTEMPTS = 4  # a task that loses this many workers is probably what kills them


class WorkerError(InputError):
    """The workers cannot be reached, or cannot run what they were given."""


def on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """Sums then round the same way wherever the task runs."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return function(task)


@lru_cache(1)
def _thread_pools(modules_imported: int) -> Any:
    """Looking for them can take longer than a task, and only an import brings new ones."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def perform(function: bytes, task: bytes) -> Reply:
    """Runs a pickled function and task. An exception is part of the reply, and is not retried."""
    try:
        return _reply(on_one_thread(opened(function), opened(task)), None)
    except (Exception, SystemExit) as error:
        return _reply(None, _portable(error))


def result_of(reply: Reply) -> Any:
    result, error = pickle.loads(reply[0], buffers=reply[1])
    if error is not None:
        raise error
    return result


def opened(data: bytes) -> Any:
    try:
        return pickle.loads(data)  # the driver's own bytes, never a file
    except Exception as error:
        raise WorkerError(f"a worker cannot load its task: {error!r}") from error


def _reply(result: object, error: BaseException | None) -> Reply:
    buffers: list[pickle.PickleBuffer] = []
    return cloudpickle.dumps((result, error), 5, buffers.append), buffers


def _portable(error: BaseException) -> BaseException:
    """A copy that survives the way back, with the worker's traceback as a note."""
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:  # whatever the user's exception holds may raise anything
        copy = RuntimeError(repr(error))
    copy.add_note("In the worker:\n" + "".join(traceback.format_exception(error)).rstrip())
    return copy

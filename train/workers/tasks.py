"""How tasks and their results are pickled, and how a worker runs one."""

import io
import marshal
import pickle
import random
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pkgutil import resolve_name
from types import BuiltinMethodType, CodeType, MethodType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from cardhall.support.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
Reply = tuple[bytes, list[Any]]  # a pickle, and its arrays' buffers, kept apart to save a copy

ATTEMPTS = 4  # a task that loses this many workers is probably what kills them


class WorkerError(InputError):
    """The workers cannot be reached, or cannot run what they were given."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops its file's name, which errors quote
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, MethodType | BuiltinMethodType):
            # After `from random import choice`, a copy would have a generator that no seed sets.
            name = getattr(value, "__name__", "")
            for module in (random, np.random):
                if vars(module).get(name) is value:
                    return resolve_name, (f"{module.__name__}:{name}",)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    """As cloudpickle's, but a traceback in the worker still names the user's file."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def own_modules() -> list[ModuleType]:
    """The user's imported modules, which another machine may lack."""
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())

    def is_own(name: str, module: ModuleType) -> bool:
        file = str(object.__getattribute__(module, "__dict__").get("__file__"))  # loads no lazy one
        return (
            file.endswith(".py")
            and not file.startswith(libraries)
            and name.partition(".")[0] != "cardhall"
            and module.__name__ == name
            and "site-packages" not in file
        )

    modules = list(sys.modules.items())
    return [each for name, each in modules if isinstance(each, ModuleType) and is_own(name, each)]


def dumps_with(modules: list[ModuleType], value: object) -> bytes:
    """Pickles what comes from `modules` by value, or by reference if that fails."""
    try:
        with _by_value(modules):
            return dumps(value)
    except Exception:  # a module's variables may hold anything, and it may be on the nodes too
        return dumps(value)


@contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """Runs a task with one BLAS thread, so that sums round the same way wherever it runs."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return function(task)


@lru_cache(1)
def _thread_pools(modules_imported: int) -> Any:
    """Cached until the next import, as finding the pools can take longer than a task."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def perform(function: bytes, task: bytes) -> Reply:
    """Runs a pickled function and task. An exception is part of the reply, and is not retried."""
    try:
        return _reply(on_one_thread(loads(function), loads(task)), None)
    except (Exception, SystemExit) as error:
        return _reply(None, _portable(error))


def result_of(reply: Reply) -> Any:
    result, error = pickle.loads(reply[0], buffers=reply[1])
    if error is not None:
        raise error
    return result


def loads(data: bytes) -> Any:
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

"""Seeds what a text agent's call draws with torch. Importing this loads torch.

Calls run side by side, so torch's own generator cannot be seeded for one of them. Instead, each
sampler is handed a generator that belongs to the call.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_SAMPLERS = {
    *("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like"),
    *("multinomial", "bernoulli", "normal", "poisson", "_standard_gamma", "_sample_dirichlet"),
    *("bernoulli_", "exponential_", "normal_", "random_", "uniform_"),
}
_CALL: ContextVar[tuple[int, dict[torch.device, torch.Generator]]] = ContextVar("call")
_THREAD = threading.local()


def seed_draws(seed: int) -> None:
    """For the rest of this thread or asyncio task. The thread must be one of cardhall's."""
    _CALL.set((seed, {}))
    if not hasattr(_THREAD, "mode"):
        _THREAD.mode = _OwnGenerators().__enter__()  # type: ignore[no-untyped-call]


class _OwnGenerators(TorchFunctionMode):
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        options = dict(kwargs or {})
        is_sampler = getattr(function, "__name__", None) in _SAMPLERS
        if is_sampler and options.get("generator") is None and (call := _CALL.get(None)):
            seed, generators = call
            held = (each.device for each in (*args, *options.values()) if torch.is_tensor(each))
            device = torch.device(options.get("device") or next(held, torch.get_default_device()))
            if device.type != "meta":
                if device not in generators:
                    generators[device] = torch.Generator(device).manual_seed(seed)
                options["generator"] = generators[device]
        return function(*args, **options)

"""Exact market-basket mining: in memory, over a stored history, and in sliding windows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from basketwatch.errors import BasketwatchError, InputError, StoreError, TooCostlyError

if TYPE_CHECKING:
    from basketwatch.answers.in_memory import mine
    from basketwatch.answers.result import Result
    from basketwatch.mining.baskets import Baskets
    from basketwatch.store import Store, open
    from basketwatch.swmax.sliding_window import SlidingWindow

__all__ = [
    "Baskets",
    "BasketwatchError",
    "InputError",
    "Result",
    "SlidingWindow",
    "Store",
    "StoreError",
    "TooCostlyError",
    "mine",
    "open",
]

# Imported on first use, so that the command line starts without numba.
_HOMES = {
    "Baskets": "mining.baskets",
    "Result": "answers.result",
    "SlidingWindow": "swmax.sliding_window",
    "Store": "store",
    "mine": "answers.in_memory",
    "open": "store",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'basketwatch' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"basketwatch.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__

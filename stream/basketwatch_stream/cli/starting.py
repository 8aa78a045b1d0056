"""Opens a store in a second thread, since starting numba takes as long as reading a large file."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basketwatch.settings import Settings, resolve_settings
from basketwatch_stream.cli.terminal import announce_compiling

if TYPE_CHECKING:
    from basketwatch.store import Store


@contextmanager
def opening_store(
    folder: Path, config: dict[str, Any] | None
) -> Iterator[tuple[Settings, Callable[[], "Store"]]]:
    """The store's settings, and a function that waits until it is open."""
    # A new store's settings are known before it is made.
    settings = None if any(folder.glob("*")) else resolve_settings(config)
    import_module("duckdb")  # now, or the reading would start late, short of the GIL
    with ExitStack() as stores, ThreadPoolExecutor(1) as pool:
        opening = pool.submit(lambda: stores.enter_context(_open(folder, config)))
        pool.submit(_start_numba)
        yield settings or opening.result().settings, opening.result


def _open(folder: Path, config: dict[str, Any] | None) -> "Store":
    from basketwatch.store import Store

    announce_compiling()
    return Store(folder, config)


def _start_numba() -> None:
    from basketwatch.blocks.patterns import mine_block
    from basketwatch.mining.rows import Rows

    # No kernel uses BLAS, and numba's look for it would import most of scipy.
    sys.modules.setdefault("scipy.linalg.cython_blas", None)  # type: ignore[arg-type]
    mine_block(Rows.of([[0]]).distinct_items(), 1)
    atexit.register(gc.freeze)  # or the last collections walk all of numba's objects

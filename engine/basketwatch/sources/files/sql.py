"""The scratch database in which a table is read. What outgrows memory goes to its folder."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import orjson

from basketwatch.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from numpy.typing import NDArray

Fetching = Future[list["NDArray[Any]"]]

_MEMORY_LIMIT = "2GB"
_ROWS_A_FETCH = 20_000
PADDING = " \0\t\n\xa0"


@dataclass(frozen=True)
class Scratch:
    database: DuckDBPyConnection
    folder: Path

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        return self.database.execute(statement).fetchall()

    def arrays(self, query: str) -> list[NDArray[Any]]:
        """One for each column."""
        return list(self.database.execute(query).fetchnumpy().values())

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """Rows that are fetched as they are wanted. Other statements may run meanwhile."""
        with self.database.cursor() as cursor:
            cursor.execute(query)
            while rows := cursor.fetchmany(_ROWS_A_FETCH):
                yield from rows

    def insert(self, table: str, *columns: Sequence[str | int | None]) -> None:
        lists = (literal(orjson.dumps(column).decode()) for column in columns)
        kinds = (kind for _, kind, *_ in self.run(f"describe {table}"))
        unnested = ", ".join(map("unnest({}::json::{}[])".format, lists, kinds, strict=True))
        self.run(f"insert into {table} select {unnested}")

    def clear(self) -> None:
        """Drop all tables and views, but for those in other schemas."""
        for kind in ("view", "table"):
            own = f"select {kind}_name from duckdb_{kind}s where schema_name = 'main'"
            for (name,) in self.run(own):
                self.run(f"drop {kind} {name}")

    @contextmanager
    def fetching(self, queries: Sequence[str]) -> Iterator[list[Fetching]]:
        """The arrays of queries that all run at once, in other threads."""

        def fetch(query: str) -> list[NDArray[Any]]:
            with self.database.cursor() as cursor:
                return Scratch(cursor, self.folder).arrays(query)

        with ThreadPoolExecutor(len(queries)) as pool:
            yield [pool.submit(fetch, query) for query in queries]


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    import duckdb

    with TemporaryDirectory(prefix="basketwatch-") as folder:
        limits = {"temp_directory": f"{folder}/spill", "memory_limit": _MEMORY_LIMIT}
        with duckdb.connect(config={**limits, "autoinstall_known_extensions": False}) as database:
            database.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            try:
                yield Scratch(database, Path(folder))
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise InputError(
                    f"{first_line(error)}; split the file, or set TMPDIR to a folder with room"
                ) from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def literal(text: str) -> str:
    """Text as SQL. Bound parameters make duckdb import pandas, which outlasts most reads."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def text_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]::varchar[]"


def among(text: str, texts: Iterable[str]) -> str:
    return f"{text} in ({', '.join(map(literal, texts))})"


def trimmed(text: str, padding: str) -> str:
    """SQL for `text` without the characters of `padding` at its ends, and empty for null."""
    # Trimming a set of characters is slow, so it is kept for the cells that have one at an end.
    tests = (f"{end}({text}, {literal(mark)})" for mark in padding for end in ("prefix", "suffix"))
    return f"if({' or '.join(tests)}, trim({text}, {literal(padding)}), coalesce({text}, ''))"

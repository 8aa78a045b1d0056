"""What an embedded store has emitted, kept in the table in place of Kafka's topics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import orjson

from basketwatch.blocks.packing import pack, unpack
from basketwatch.errors import StoreError
from basketwatch.relation.provenance import EMBEDDED, stored_settings
from basketwatch.relation.table import Changes, Table, number_in, numbered

Topic = Literal["windows", "rejected"]


def emit_changes(table: Table, topic: Topic, messages: Sequence[Mapping[str, Any]]) -> Changes:
    """The changes that append messages. One whose id and revision were emitted is left out."""
    changes: dict[str, bytes | None] = {}
    count = table.get_json(f"emitted-count/{topic}") or 0
    for message in messages:
        seen = f"emitted-id/{topic}/{message['id']}/{message.get('revision', 0)}"
        if seen not in changes and table.get(seen) is None:
            changes[seen] = orjson.dumps([count, message.get("to"), message.get("group")])
            changes[f"emitted/{topic}/{numbered(count)}"] = pack(message, [])
            count += 1
    return {**changes, f"emitted-count/{topic}": orjson.dumps(count)} if changes else {}


def drop_windows(table: Table, unwanted: Callable[[str, dict[str, str]], bool]) -> Changes:
    """The changes that delete the windows with an unwanted `to` and `group`."""
    changes: dict[str, bytes | None] = {}
    for key, value in table.scan("emitted-id/windows/"):
        number, to, group = orjson.loads(value)
        if unwanted(to, group):
            changes |= {
                f"emitted-id/windows/{key}": None,
                f"emitted/windows/{numbered(number)}": None,
            }
    return changes


def read_emitted(table: Table, topic: Topic, after: int = -1) -> Iterator[tuple[int, Any]]:
    """The messages after a number, each with its own. No cursor stays open between them."""
    while found := next(table.scan(f"emitted/{topic}/", numbered(after)), None):
        after = number_in(found[0])
        yield after, unpack(found[1])[0]


def read_outbox(folder: Path, topic: Topic, after: int) -> Iterator[tuple[int, Any]]:
    """As `read_emitted`, from a store that another process may be writing to."""
    with closing(Table(folder, read_only=True)) as table:
        stored_settings(table, writer=None)
        if (table.get_json("about") or {}).get("writer", EMBEDDED) != EMBEDDED:
            raise StoreError(
                f"{folder} is a worker's store, whose output is on Kafka; give --broker"
            )
        yield from read_emitted(table, topic, after)

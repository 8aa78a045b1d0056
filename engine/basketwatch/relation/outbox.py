"""What an embedded store has emitted, kept in the table in place of Kafka's topics."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import orjson

from basketwatch.errors import StoreError
from basketwatch.relation.provenance import EMBEDDED, stored_settings
from basketwatch.relation.table import Changes, Table, numbered

Topic = Literal["windows", "rejected"]


def emit_changes(table: Table, topic: Topic, messages: Sequence[Mapping[str, Any]]) -> Changes:
    """The changes that append messages. One whose id and revision were emitted is left out."""
    changes: dict[str, bytes | None] = {}
    count = emitted_count(table, topic)
    for message in messages:
        seen = f"emitted-id/{topic}/{message['id']}/{message.get('revision', 0)}"
        if seen not in changes and table.get(seen) is None:
            changes |= {seen: b"", f"emitted/{topic}/{numbered(count)}": orjson.dumps(message)}
            count += 1
    return {**changes, f"emitted-count/{topic}": orjson.dumps(count)} if changes else {}


def emitted_count(table: Table, topic: Topic) -> int:
    return table.get_json(f"emitted-count/{topic}") or 0


def read_emitted(table: Table, topic: Topic, skip: int = 0) -> Iterator[dict[str, Any]]:
    for number in range(skip, emitted_count(table, topic)):
        yield orjson.loads(table.need(f"emitted/{topic}/{numbered(number)}"))


def read_outbox(folder: Path, topic: Topic, skip: int = 0) -> Iterator[dict[str, Any]]:
    """As `read_emitted`, from a store that another process may be writing to."""
    with closing(Table(folder, read_only=True)) as table:
        stored_settings(table, writer=None)
        if (table.get_json("about") or {}).get("writer", EMBEDDED) != EMBEDDED:
            raise StoreError(
                f"{folder} is a worker's store, whose output is on Kafka; give --broker"
            )
        yield from read_emitted(table, topic, skip)

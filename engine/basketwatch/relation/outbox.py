"""What an embedded store has emitted, kept in the table in place of Kafka's topics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from basketwatch.blocks.packing import pack, unpack
from basketwatch.errors import StoreError
from basketwatch.messages import Emitted, OutputTopic
from basketwatch.relation.provenance import EMBEDDED, stored_settings
from basketwatch.relation.table import Changes, Table, number_in, numbered


def emit_changes(table: Table, emitted: Sequence[Emitted]) -> Changes:
    """The changes that append messages. One whose id and revision were emitted is left out."""
    changes: dict[str, bytes | None] = {}
    count = table.get_json("emitted-count") or 0
    for topic, message in emitted:
        seen = f"emitted-id/{topic}/{message['id']}/{message.get('revision', 0)}"
        if seen not in changes and table.get(seen) is None:
            end = message.get("to") or message.get("at")
            changes[seen] = orjson.dumps([count, end, message.get("group")])
            changes[f"emitted/{topic}/{numbered(count)}"] = pack(message, [])
            count += 1
    return {**changes, "emitted-count": orjson.dumps(count)} if changes else {}


def drop_changes(table: Table, unwanted: Callable[[str, dict[str, str]], bool]) -> Changes:
    """The changes that delete what monitors sent for an unwanted window end and group."""
    changes: dict[str, bytes | None] = {}
    for topic in ("windows", "alerts", "digests"):
        for key, value in table.scan(f"emitted-id/{topic}/"):
            number, end, group = orjson.loads(value)
            if unwanted(end, group):
                changes[f"emitted-id/{topic}/{key}"] = None
                changes[f"emitted/{topic}/{numbered(number)}"] = None
    return changes


def read_emitted(table: Table, topic: OutputTopic, after: int = -1) -> Iterator[tuple[int, Any]]:
    """The messages after a number, each with its own. No cursor stays open between them."""
    while found := next(table.scan(f"emitted/{topic}/", numbered(after)), None):
        after = number_in(found[0])
        yield after, unpack(found[1])[0]


def read_outbox(folder: Path, topic: OutputTopic, after: int) -> Iterator[tuple[int, Any]]:
    """As `read_emitted`, from a store that another process may be writing to."""
    with closing(Table(folder, read_only=True)) as table:
        stored_settings(table, writer=None)
        if (table.get_json("about") or {}).get("writer", EMBEDDED) != EMBEDDED:
            raise StoreError(
                f"{folder} is a worker's store, whose output is on Kafka; give --broker"
            )
        yield from read_emitted(table, topic, after)

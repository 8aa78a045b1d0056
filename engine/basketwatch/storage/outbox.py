"""What an embedded store has emitted, kept in the table in place of Kafka's topics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from basketwatch.errors import StoreError
from basketwatch.log.packing import pack, unpack
from basketwatch.messages import Emitted, OutputTopic
from basketwatch.storage.provenance import EMBEDDED, stored_settings
from basketwatch.storage.table import Changes, Table, number_in, numbered

MONITOR_TOPICS: tuple[OutputTopic, ...] = ("windows", "alerts", "digests")


def emit_changes(table: Table, emitted: Sequence[Emitted]) -> Changes:
    """The changes that append messages. One whose id and revision were emitted is left out."""
    changes: dict[str, bytes | None] = {}
    count = table.get_json("emitted-count") or 0
    for topic, message in emitted:
        seen, _ = keys_of(topic, count, message)
        if seen not in changes and table.get(seen) is None:
            changes |= put_changes(topic, count, message)
            count += 1
    return {**changes, "emitted-count": orjson.dumps(count)} if changes else {}


def keys_of(topic: OutputTopic, number: int, message: Mapping[str, Any]) -> tuple[str, str]:
    """A message's entry by id, and its place in the order of emitting."""
    seen = f"emitted-id/{topic}/{message['id']}/{message.get('revision', 0)}"
    return seen, f"emitted/{topic}/{numbered(number)}"


def put_changes(topic: OutputTopic, number: int, message: Mapping[str, Any]) -> Changes:
    seen, place = keys_of(topic, number, message)
    about = [number, message.get("to") or message.get("at"), message.get("group")]
    return {seen: orjson.dumps(about), place: pack(message, [])}


def has_emitted(table: Table, topic: OutputTopic, id_: str) -> bool:
    return any(table.scan(f"emitted-id/{topic}/{id_}/"))


def drop_changes(table: Table, unwanted: Callable[[str], bool]) -> Changes:
    """The changes that delete what monitors sent for an unwanted window end."""
    changes: dict[str, bytes | None] = {}
    for topic in MONITOR_TOPICS:
        for key, value in table.scan(f"emitted-id/{topic}/"):
            number, end, _ = orjson.loads(value)
            if unwanted(end):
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

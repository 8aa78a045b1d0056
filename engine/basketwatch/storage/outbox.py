"""What an embedded store has emitted, kept in the table in place of Kafka's topics."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from basketwatch.errors import StoreError
from basketwatch.log.entries import DeleteOutput, Emit
from basketwatch.log.packing import pack, unpack
from basketwatch.messages import OutputTopic
from basketwatch.storage.provenance import EMBEDDED, stored_settings
from basketwatch.storage.table import Table, number_in, numbered

MONITOR_TOPICS: tuple[OutputTopic, ...] = ("windows", "alerts", "digests")
_COUNT = "emitted-count"


class Outbox:
    """Messages are numbered in the order of emitting, across the topics."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def next_number(self) -> int:
        return self._table.get_json(_COUNT) or 0

    def read(self, topic: OutputTopic, after: int = -1) -> Iterator[tuple[int, Any]]:
        """The messages after a number, each with its own. No cursor stays open between them."""
        while found := next(self._table.scan(f"emitted/{topic}/", numbered(after)), None):
            after = number_in(found[0])
            message = unpack(found[1])[0]
            if topic in MONITOR_TOPICS:  # an earlier release's alerts and digests have none
                message.setdefault("revision", 0)
            yield after, message

    def listed(self, topic: OutputTopic) -> Iterator[tuple[DeleteOutput, str]]:
        """For each message, the entry that would delete it, and the end of its window."""
        for key, value in self._table.scan(f"emitted-id/{topic}/"):
            (id_, _, revision), (number, end, _) = key.rpartition("/"), orjson.loads(value)
            yield DeleteOutput(topic, number, id_, int(revision)), end

    def has(self, topic: OutputTopic, id_: str) -> bool:
        return any(self._table.scan(f"emitted-id/{topic}/{id_}/"))

    def change(self, entry: Emit | DeleteOutput, changes: dict[str, bytes | None]) -> None:
        """Add to a write's changes.

        A message whose id and revision were emitted is left out, and so is the withdrawal of one
        that has been deleted.
        """
        if isinstance(entry, DeleteOutput):
            changes[f"emitted-id/{entry.topic}/{entry.id}/{entry.revision}"] = None
            changes[f"emitted/{entry.topic}/{numbered(entry.number)}"] = None
            return
        message, number = entry.message, entry.number
        seen = f"emitted-id/{entry.topic}/{message['id']}/{message.get('revision', 0)}"
        if seen in changes or self._table.get(seen):
            return
        if message.get("withdrawn") and not self.has(entry.topic, message["id"]):
            return
        if number is None:
            number = int(changes.get(_COUNT) or self.next_number)
            changes[_COUNT] = orjson.dumps(number + 1)
        end = message.get("to") or message.get("at")
        changes[seen] = orjson.dumps([number, end, message.get("group")])
        changes[f"emitted/{entry.topic}/{numbered(number)}"] = pack(message, [])


def read_outbox(folder: Path, topic: OutputTopic, after: int) -> Iterator[tuple[int, Any]]:
    """As `Outbox.read`, from a store that another process may be writing to."""
    with closing(Table(folder, read_only=True)) as table:
        stored_settings(table, writer=None)
        if (table.get_json("about") or {}).get("writer", EMBEDDED) != EMBEDDED:
            raise StoreError(
                f"{folder} is a worker's store, whose output is on Kafka; give --broker"
            )
        yield from Outbox(table).read(topic, after)

"""Applies the records of the blocks topic to a relation."""

import logging
from collections.abc import Iterable
from typing import Any

import msgspec
import orjson
from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from basketwatch.storage.forgetting import Forget
from basketwatch.storage.relation import Relation
from basketwatch.storage.selection import Selection
from basketwatch.storage.table import number_in
from basketwatch_stream.kafka.blocks_topic import (
    SegmentName,
    is_sound,
    name_of,
    opened_chunk,
    place_of,
)

NEXT_OFFSET = "blocks-offset"
log = logging.getLogger(__name__)


def apply_records(relation: Relation, records: Iterable[Any], next_offset: int) -> None:
    """Every write holds the offset that it reaches, so the table never disagrees with it."""
    batch = _Batch(relation)
    for record in records:
        kind, _, rest = name_of(record).partition("/")
        if kind == "segment":
            batch.add_chunk(rest, record)
        elif not kind or record.value is None or not is_sound(kind, record):
            continue
        elif kind == "watermark":
            batch.watermarks_us.append(orjson.loads(record.value))
        elif kind == "monitor":
            batch.add_checkpoint(f"monitor/{rest}", record.value)
        elif kind == "anchor":
            batch.changes[f"anchor/{rest}"] = orjson.dumps(record.offset)
        elif kind == "forget":
            batch.apply(record.offset)
            batch = _Batch(relation)
            _forget(relation, f"forget/{rest}", record)
        else:
            batch.changes[f"{kind}/{rest}"] = record.value
    batch.apply(next_offset)


class _Batch:
    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._segments: dict[bytes, SegmentName] = {}
        self.watermarks_us: list[int] = []
        self.changes: dict[str, bytes | None] = {}

    def add_chunk(self, chunk: str, record: Any) -> None:
        """A segment counts once it is whole. Where it lies on the topic is kept, for purging."""
        name = SegmentName.parse(chunk)
        if record.value is None:
            self.changes |= dict.fromkeys(
                [f"segment/{chunk}", f"placed/{name}", f"unpurged/{name}", f"damaged/{name}"]
            )
            return
        data = opened_chunk(record.key, record.value)
        if data is None:
            log.error(
                "the chunk at %s fails its checksum; its input is read again", place_of(record)
            )
            self.changes[f"damaged/{name}"] = orjson.dumps(record.offset)
            return
        self.changes[f"segment/{chunk}"] = record.offset.to_bytes(8) + data
        names = name.chunk_names()
        found = list(map(self._get, names))
        if not all(found):
            return
        chunks = list(filter(None, found))
        self._segments[b"".join(chunk[8:] for chunk in chunks)] = name
        offsets = orjson.dumps([min(int.from_bytes(chunk[:8]) for chunk in chunks), record.offset])
        self.changes |= {**dict.fromkeys(names), f"placed/{name}": offsets}

    def add_checkpoint(self, name: str, value: bytes) -> None:
        """One whose parts were written over is passed by, which only sends windows again.

        So is one that is older than the last, from a worker that has lost the monitor.
        """
        parts, checksum, last = value.split(b" ", 2)
        data = b"".join(self._get(f"part/{n}/{name}") or b"" for n in range(int(parts))) + last
        if xxh3_128_hexdigest(data) == checksum.decode():
            serials = [
                orjson.loads(each or b"{}").get("serial", 0) for each in (self._get(name), data)
            ]
            if serials[0] <= serials[1]:
                self.changes[name] = data

    def _get(self, name: str) -> bytes | None:
        return self.changes[name] if name in self.changes else self._relation.table.get(name)

    def apply(self, next_offset: int) -> None:
        changes = {**self.changes, NEXT_OFFSET: orjson.dumps(next_offset)}
        relation, watermark_us = self._relation, max(self.watermarks_us, default=None)
        if stale := relation.apply(list(self._segments), changes, watermark_us):
            marks = (f"unpurged/{self._segments[data]}" for data in stale)
            relation.table.write(dict.fromkeys(marks, orjson.dumps(next_offset)))


def _forget(relation: Relation, name: str, record: Any) -> None:
    order = msgspec.json.decode(record.value, type=Forget)
    order = replace(order, offset=record.offset, placed_ms=record.timestamp)
    selection = Selection(relation.calendar, relation.settings.blocks.context, order)
    changes = {NEXT_OFFSET: orjson.dumps(record.offset + 1)}
    for text, _ in relation.table.scan("placed/"):
        segment = SegmentName.parse(text)
        if number_in(segment.first) >= selection.end:
            break
        if number_in(segment.last) >= selection.first:
            changes[f"unpurged/{segment}"] = orjson.dumps(record.offset)
    relation.forget(name, order, changes)

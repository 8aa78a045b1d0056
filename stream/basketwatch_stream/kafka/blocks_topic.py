"""The records of the blocks topic, and how they are applied to a relation.

docs/architecture.md lists the keys. Each starts with the format.
"""

import logging
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import orjson
from msgspec.structs import replace
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from basketwatch.blocks.packing import FORMAT, check_format
from basketwatch.blocks.segment import Encoded
from basketwatch.blocks.watermark import Progress
from basketwatch.errors import StoreError, shown
from basketwatch.relation.forgetting import Forget
from basketwatch.relation.relation import Relation
from basketwatch.relation.selection import Selection
from basketwatch.relation.table import number_in, numbered
from basketwatch_stream.kafka.cluster import Message

CHUNK_BYTES = 500_000
NEXT_OFFSET = "blocks-offset"
_KINDS = ("segment", "progress", "watermark", "monitor", "part", "forget", "anchor")
_NAME = re.compile(
    r"segment(/[0-9a-f]+){3}(/[0-9]+){4}|progress/[0-9]+|watermark"
    r"|(monitor|part|forget|anchor)/.+",
    re.DOTALL,
)
log = logging.getLogger(__name__)


class SegmentName(NamedTuple):
    """Made from the content, so that no replay can write over different data."""

    first: str  # interval
    last: str
    checksum: str
    chunks: str
    partition: str  # of the input
    since: str  # the offset from which reading it again gives all that this holds

    @classmethod
    def parse(cls, text: str) -> "SegmentName":
        return cls(*text.split("/")[:6])

    def __str__(self) -> str:
        return "/".join(self)

    def chunk_names(self) -> list[str]:
        return [f"segment/{self}/{chunk}" for chunk in range(int(self.chunks))]

    def record_keys(self) -> list[str]:
        return [f"{FORMAT}/{name}" for name in self.chunk_names()]


def segment_records(segment: Encoded) -> list[Message]:
    data, starts = segment.data, range(0, len(segment.data), CHUNK_BYTES)
    span = numbered(segment.first), numbered(segment.last)
    numbers = map(str, (len(starts), segment.partition, segment.since))
    keys = SegmentName(*span, xxh3_128_hexdigest(data), *numbers).record_keys()
    chunks = zip(keys, (data[at : at + CHUNK_BYTES] for at in starts), strict=True)
    return [(key, _seal(key.encode(), chunk) + chunk) for key, chunk in chunks]


def opened_chunk(key: bytes, value: bytes) -> bytes | None:
    """A record's share of its segment, or None if it is damaged."""
    return value[8:] if value[:8] == _seal(key, value[8:]) else None


def state_record(name: str, value: Any) -> Message:
    """The latest record of a name holds. Each worker keeps it in its table under that name."""
    return f"{FORMAT}/{name}", msgspec.json.encode(value)


def checkpoint_records(name: str, checkpoint: Any) -> list[Message]:
    """A monitor with many groups needs several records. The last says what the others hold."""
    data = msgspec.json.encode(checkpoint)
    *earlier, last = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
    records: list[Message] = [(f"{FORMAT}/part/{n}/{name}", part) for n, part in enumerate(earlier)]
    return [
        *records,
        (f"{FORMAT}/{name}", f"{len(earlier)} {xxh3_128_hexdigest(data)} ".encode() + last),
    ]


def apply_records(relation: Relation, records: Iterable[Any], next_offset: int) -> None:
    """Every write holds the offset that it reaches, so the table never disagrees with it."""
    batch = _Batch(relation)
    for record in records:
        kind, _, rest = _name_of(record).partition("/")
        if kind == "segment":
            batch.add_chunk(rest, record)
        elif not kind or record.value is None or not _is_sound(kind, record):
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
            log.error("the chunk at %s fails its checksum; its input is read again", _place(record))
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


def orders_and_watermark(records: Iterable[Any]) -> dict[str, Any]:
    """For a reader that keeps no relation: these records' values, by name."""
    named = ((_name_of(record), record) for record in records if record.value)
    types = {"forget": Forget, "watermark": int}
    return {
        name: msgspec.json.decode(record.value, type=types[kind])
        for name, record in named
        if (kind := name.partition("/")[0]) in types and _is_sound(kind, record)
    }


def _forget(relation: Relation, name: str, record: Any) -> None:
    order = replace(msgspec.json.decode(record.value, type=Forget), offset=record.offset)
    selection = Selection(relation.calendar, relation.settings.blocks.context, order)
    changes = {NEXT_OFFSET: orjson.dumps(record.offset + 1)}
    for text, _ in relation.table.scan("placed/"):
        segment = SegmentName.parse(text)
        if number_in(segment.first) >= selection.end:
            break
        if number_in(segment.last) >= selection.first:
            changes[f"unpurged/{segment}"] = orjson.dumps(record.offset)
    relation.forget(name, order, changes)


def _name_of(record: Any) -> str:
    version, _, name = (record.key or b"").decode(errors="replace").partition("/")
    if re.fullmatch("[0-9]{1,4}", version) and name.partition("/")[0] in _KINDS:
        check_format(int(version), f"the record at {_place(record)}")
    if version == str(FORMAT) and _NAME.fullmatch(name):
        return name
    log.error("the key %s at %s is not ours, and is passed by", shown(record.key), _place(record))
    return ""


def _is_sound(kind: str, record: Any) -> bool:
    """Progress, watermarks and checkpoints are written again, so a damaged one is passed by."""
    try:
        if expected := {"progress": Progress, "watermark": int, "forget": Forget}.get(kind):
            msgspec.json.decode(record.value, type=expected)
        elif kind == "monitor" and not re.match(rb"[0-9]{1,6} [0-9a-f]+ ", record.value):
            raise ValueError
    except (msgspec.DecodeError, ValueError):
        if kind == "forget":
            raise StoreError(f"the order to forget at {_place(record)} is damaged") from None
        log.error("the record at %s is damaged, and is passed by", _place(record))
        return False
    return True


def _seal(key: bytes, chunk: bytes) -> bytes:
    return xxh3_64_digest(key + chunk)


def _place(record: Any) -> str:
    return f"offset {record.offset} of {record.topic}"

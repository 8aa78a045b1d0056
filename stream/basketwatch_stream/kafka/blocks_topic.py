"""The records of the blocks topic: how they are written, and told from damaged ones.

docs/architecture.md lists the keys. Each starts with the format.
"""

import logging
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from basketwatch.errors import StoreError
from basketwatch.log.packing import FORMAT, check_format
from basketwatch.log.progress import Progress
from basketwatch.log.segments import Encoded
from basketwatch.storage.forgetting import Forget
from basketwatch.storage.table import numbered
from basketwatch_stream.kafka.sending import KafkaRecord

CHUNK_BYTES = 500_000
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
    def parse(cls, text: str) -> SegmentName:
        return cls(*text.split("/")[:6])

    def __str__(self) -> str:
        return "/".join(self)

    def chunk_names(self) -> list[str]:
        return [f"segment/{self}/{chunk}" for chunk in range(int(self.chunks))]

    def record_keys(self) -> list[str]:
        return [f"{FORMAT}/{name}" for name in self.chunk_names()]


def segment_records(segment: Encoded) -> list[KafkaRecord]:
    data, starts = segment.data, range(0, len(segment.data), CHUNK_BYTES)
    span = numbered(segment.first), numbered(segment.last)
    numbers = map(str, (len(starts), segment.partition, segment.since))
    keys = SegmentName(*span, xxh3_128_hexdigest(data), *numbers).record_keys()
    chunks = zip(keys, (data[at : at + CHUNK_BYTES] for at in starts), strict=True)
    return [(key, _seal(key.encode(), chunk) + chunk) for key, chunk in chunks]


def opened_chunk(key: bytes, value: bytes) -> bytes | None:
    """A record's share of its segment, or None if it is damaged."""
    return value[8:] if value[:8] == _seal(key, value[8:]) else None


def state_record(name: str, value: Any) -> KafkaRecord:
    """The latest record of a name holds. Each worker keeps it in its table under that name."""
    return f"{FORMAT}/{name}", msgspec.json.encode(value)


def checkpoint_records(name: str, checkpoint: Any) -> list[KafkaRecord]:
    """A monitor with many groups needs several records. The last says what the others hold."""
    data = msgspec.json.encode(checkpoint)
    *earlier, last = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
    records: list[KafkaRecord] = [
        (f"{FORMAT}/part/{n}/{name}", part) for n, part in enumerate(earlier)
    ]
    return [
        *records,
        (f"{FORMAT}/{name}", f"{len(earlier)} {xxh3_128_hexdigest(data)} ".encode() + last),
    ]


def orders_and_watermark(records: Iterable[Any]) -> dict[str, Any]:
    """For a reader that keeps no relation: these records' values, by name."""
    named = ((name_of(record), record) for record in records if record.value)
    types = {"forget": Forget, "watermark": int}
    return {
        name: msgspec.json.decode(record.value, type=types[kind])
        for name, record in named
        if (kind := name.partition("/")[0]) in types and is_sound(kind, record)
    }


def name_of(record: Any) -> str:
    version, _, name = (record.key or b"").decode(errors="replace").partition("/")
    if re.fullmatch("[0-9]{1,4}", version) and name.partition("/")[0] in _KINDS:
        check_format(int(version), f"the record at {place_of(record)}")
    if version == str(FORMAT) and _NAME.fullmatch(name):
        return name
    log.error("the record at %s is not ours, and is passed by", place_of(record))
    return ""


def is_sound(kind: str, record: Any) -> bool:
    """Progress, watermarks and checkpoints are written again, so a damaged one is passed by."""
    try:
        if expected := {"progress": Progress, "watermark": int, "forget": Forget}.get(kind):
            msgspec.json.decode(record.value, type=expected)
        elif kind == "monitor" and not re.match(rb"[0-9]{1,6} [0-9a-f]+ ", record.value):
            raise ValueError
    except msgspec.DecodeError, ValueError:
        if kind == "forget":
            raise StoreError(f"the order to forget at {place_of(record)} is damaged") from None
        log.error("the record at %s is damaged, and is passed by", place_of(record))
        return False
    return True


def _seal(key: bytes, chunk: bytes) -> bytes:
    return xxh3_64_digest(key + chunk)


def place_of(record: Any) -> str:
    return f"offset {record.offset} of {record.topic}"

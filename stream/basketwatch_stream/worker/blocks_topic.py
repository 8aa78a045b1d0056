"""The records of the blocks topic, and how they are applied to a relation.

A key is the format, then what the record is: "1/segment/<checksum>/<chunk>/<chunks>",
"1/progress/<partition>", "1/watermark" or "1/monitor/<name>".
"""

from collections.abc import Iterable
from typing import Any

import msgspec
import orjson
from xxhash import xxh3_128_hexdigest

from basketwatch.blocks.packing import FORMAT, check_format
from basketwatch.errors import StoreError, shown
from basketwatch.relation.relation import Relation
from basketwatch_stream.kafka.cluster import Message

CHUNK_BYTES = 500_000
NEXT_OFFSET = "blocks-offset"


def segment_records(segment: bytes) -> list[Message]:
    """Keyed by content, so that no replay can write over different data."""
    checksum, starts = xxh3_128_hexdigest(segment), range(0, len(segment), CHUNK_BYTES)
    return [
        (f"{FORMAT}/segment/{checksum}/{chunk}/{len(starts)}", segment[start : start + CHUNK_BYTES])
        for chunk, start in enumerate(starts)
    ]


def state_record(name: str, value: Any) -> Message:
    """The latest record of a name holds. Each worker keeps it in its table under that name."""
    return f"{FORMAT}/{name}", msgspec.json.encode(value)


def apply_records(relation: Relation, records: Iterable[Any], next_offset: int) -> None:
    """Apply records and the offset after them in one write. A segment counts once it is whole."""
    segments, watermarks_us = [], []
    changes: dict[str, bytes | None] = {NEXT_OFFSET: orjson.dumps(next_offset)}
    for record in records:
        name = _name_of(record)
        if record.value is None:
            continue
        if name == "watermark":
            watermarks_us.append(orjson.loads(record.value))
            continue
        changes[name] = record.value
        if name.startswith("segment/"):
            _, checksum, _, chunks = name.split("/")
            names = [f"segment/{checksum}/{chunk}/{chunks}" for chunk in range(int(chunks))]
            found = [
                changes[each] if each in changes else relation.table.get(each) for each in names
            ]
            if all(found):
                segments.append(b"".join(filter(None, found)))
                changes |= dict.fromkeys(names)
                if xxh3_128_hexdigest(segments[-1]) != checksum:
                    raise StoreError(f"the segment at {_place(record)} fails its checksum")
    relation.apply(segments, changes, max(watermarks_us, default=None))


def _name_of(record: Any) -> str:
    version, _, name = (record.key or b"").decode(errors="replace").partition("/")
    if version.isdecimal():
        check_format(int(version), f"the record at {_place(record)}")
    if not (
        version.isdecimal() and name.startswith(("segment/", "progress/", "monitor/", "watermark"))
    ):
        raise StoreError(
            f"basketwatch did not write the key {shown(record.key)} at {_place(record)}"
        )
    return name


def _place(record: Any) -> str:
    return f"offset {record.offset} of {record.topic}"

"""Brings a table from format 1 to format 2.

Its slabs stay where they are, and gain a summary. Its pending segments are stored anew.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec
import orjson

from basketwatch.baskets.segment import Labels
from basketwatch.log.entries import Forget
from basketwatch.settings import BlockSettings
from basketwatch.storage.forgetting import Forgotten
from basketwatch.storage.migrations.format_1_bytes import decode_segment
from basketwatch.storage.segment_values import Summary, summary_of, write_segment
from basketwatch.storage.table import Changes, Table, number_in

_LAST_PLACE = 2**62


def migration(
    table: Table, settings: BlockSettings, labels: Labels, orders: Iterable[Forget], position: int
) -> Changes:
    """The changes to make in one write. A table of a later format needs none."""
    changes: dict[str, bytes | None] = {f"size/{key}": None for key, _ in table.scan("size/")}
    for slab in _slabs(table, position):
        changes[slab.key("summary")] = msgspec.json.encode(slab)
    forgotten = Forgotten(settings, labels.contexts.labels)
    for number, packed in table.scan("pending/"):
        changes[f"pending/{number}"] = None
        entry = decode_segment(packed)
        segment = entry.segment.relabelled(entry.names, labels)
        segment = segment.without(forgotten.among(segment.baskets, orders, entry.header.partition))
        if segment.baskets.size:
            changes |= write_segment(summary_of(f"pending-{number}", segment, position), segment)
    return changes


def _slabs(table: Table, position: int) -> Iterator[Summary]:
    for interval, slabs in groupby(table.scan("size/"), lambda each: number_in(each[0][:12])):
        end, sizes = _LAST_PLACE, {int(key[13:]): orjson.loads(size) for key, size in slabs}
        for start, (_, baskets, item_count, voids) in sorted(sizes.items(), reverse=True):
            yield Summary(
                name=str(start),
                rows={interval: baskets},
                item_count=item_count,
                voids=(interval,) if voids else (),
                places=(start, end - 1),
                as_of=position,
                is_format_1=True,
                versions=(0,),
            )
            end = start

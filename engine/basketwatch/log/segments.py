"""A segment as bytes that any store can take."""

from typing import Any, NamedTuple

from basketwatch.baskets.records import FACTS, INTERVAL, Records
from basketwatch.baskets.segment import Labels, Segment, Void
from basketwatch.log import packing


class Encoded(NamedTuple):
    """A segment's bytes, the first and last interval that it touches, and where it was read."""

    data: bytes
    first: int
    last: int
    partition: int | None
    since: int  # an offset


def encode_segment(segment: Segment, labels: Labels, header: dict[str, Any]) -> Encoded:
    """The segment with the labels that it uses. `header` says where and how it was made."""
    local, items, contexts = segment.self_contained(labels)
    header = {
        **header,
        "items": items,
        "contexts": contexts,
        "voids": list(map(list, segment.voids)),
    }
    arrays = [
        packing.facts_to_array(local.records.facts),
        *packing.rows_to_arrays(local.records.items),
        *packing.mined_to_arrays(local.mined),
    ]
    intervals = segment.records.facts[:, INTERVAL]
    span = int(intervals.min()), int(intervals.max())
    return Encoded(packing.pack(header, arrays), *span, header["partition"], header["since"])


def decode_segment(packed: bytes, labels: Labels) -> tuple[Segment, dict[str, Any]]:
    """The segment in the codes of `labels`, which grow as needed, and its header."""
    header, (facts, lengths, items, *mined) = packing.unpack(packed)
    records = Records(
        packing.facts_from_array(facts, FACTS), packing.rows_from_arrays(lengths, items)
    )
    local = Segment(
        records, packing.mined_from_arrays(mined), [Void(*v) for v in header.pop("voids")]
    )
    item_codes = labels.items.encode(header.pop("items"))
    context_codes = labels.contexts.encode(map(tuple, header.pop("contexts")))
    return local.recoded(item_codes, context_codes), header

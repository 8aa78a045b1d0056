"""How far event time has come: for one partition, and for the whole feed."""

from collections.abc import Mapping

from msgspec import Struct


class Progress(Struct, frozen=True):
    """A partition's word that, of all it read below `offset`, every closed block is handed in."""

    offset: int = 0
    latest_us: int | None = None  # its latest event
    watermark_us: int | None = None
    quiet_since_us: int | None = None  # by the clock; set while it is idle and holds nothing
    resume_at: int = 0  # nothing below this offset is still held
    reread_to: int = 0  # input below this was handed in once and lost, and is being read again
    input_id: str = ""  # Kafka's ids of the topics that this was read from and written for
    blocks_id: str = ""


def feed_watermark_us(
    progress: Mapping[int, Progress], ends: Mapping[int, int], grace_us: int, now_us: int
) -> int | None:
    """The least watermark of the active partitions or, if all are idle, the greatest idle time.

    `ends` holds each partition's end offset. None means that time cannot move yet.
    """
    active: list[int | None] = []
    idle: list[int] = []
    for partition, end in ends.items():
        mark = progress.get(partition, Progress())
        if not end:
            continue
        if mark.quiet_since_us is None or mark.offset < end:
            active.append(mark.watermark_us)
        elif mark.latest_us is not None:
            idle.append(min(mark.latest_us + now_us - mark.quiet_since_us, now_us) - grace_us)
    if active:
        return None if None in active else min(mark for mark in active if mark is not None)
    return max(idle, default=None)

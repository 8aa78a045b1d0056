"""How far event time has come."""

from collections.abc import Mapping

from basketwatch.log.entries import Progress


def reached_us(latest_us: int, now_us: int, grace_us: int) -> int:
    """The watermark of a source with this latest sale. It never passes the clock."""
    return min(latest_us, now_us) - grace_us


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
            idle.append(reached_us(mark.latest_us + now_us - mark.quiet_since_us, now_us, grace_us))
    if active:
        return None if None in active else min(mark for mark in active if mark is not None)
    return max(idle, default=None)

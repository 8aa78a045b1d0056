"""How far event time has come for the whole feed."""

from collections.abc import Mapping

from basketwatch.log.progress import Progress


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

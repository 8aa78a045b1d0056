"""Holds one partition's baskets until their blocks close, then hands them in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from basketwatch.baskets.patterns import mine_blocks
from basketwatch.baskets.records import INTERVAL, OFFSET, TIME, Records
from basketwatch.baskets.segment import Segment, Void
from basketwatch.durations import duration_us
from basketwatch.log.progress import Progress
from basketwatch.log.segments import Encoded, encode_segment
from basketwatch.mining.jit import Flags
from basketwatch.settings import Settings
from basketwatch.sources.decoder import Decoded, Decoder

_MAX_HELD_BYTES = 8 << 20
_BEFORE_ALL, _AFTER_ALL = -(2**62), 2**62


@dataclass(frozen=True)
class HandIn:
    """To be made durable in this order."""

    segment: Encoded | None
    progress: Progress


class Windowing:
    """`mines` is false where a partition is known to see only a part of each block."""

    def __init__(
        self,
        settings: Settings,
        decoder: Decoder,
        progress: Progress,
        partition: int | None = None,
        mines: bool = True,
        forgotten: Callable[[Records], Flags] | None = None,
    ) -> None:
        self._settings, self.decoder, self._mines = settings, decoder, mines
        self._header = {"partition": partition, "layout": settings.layout()}
        self._grace_us = duration_us(settings.blocks.grace)
        self._idle_us = duration_us(settings.blocks.idle)
        self._progress, self._forgotten = progress, forgotten
        self._announced: object = None
        self._held: list[Records] = []
        self._voids: list[Void] = []
        self._held_bytes = 0
        self._held_since_us: int | None = None
        self._last_read_us = progress.quiet_since_us
        self._first_held = _AFTER_ALL
        self._first_whole = self._open_interval()  # earlier ones were handed in, at least in part

    def add(self, decoded: Decoded, next_offset: int, now_us: int) -> None:
        records, latest_us = decoded.records, self._progress.latest_us
        if records.size:
            self._held.append(records)
            self._voids += decoded.voids
            self._held_bytes += records.nbytes + sum(void.nbytes for void in decoded.voids)
            self._held_since_us = self._held_since_us or now_us
            self._first_held = min(self._first_held, int(records.facts[:, INTERVAL].min()))
            newest_us = int(records.facts[:, TIME].max())
            latest_us = newest_us if latest_us is None else max(latest_us, newest_us)
            self._last_read_us = now_us  # what is rejected or skipped keeps no partition active
        self._progress = replace(self._progress, offset=next_offset, latest_us=latest_us)

    def due(self, now_us: int, caught_up: bool, everything: bool = False) -> HandIn | None:
        """What is to be handed in now, if there is anything to say."""
        self._last_read_us = self._last_read_us or now_us
        idle = caught_up and now_us - self._last_read_us >= self._idle_us
        self._advance(now_us, self._last_read_us if idle else None)
        open_interval = self._open_interval()
        old = now_us - (self._held_since_us or now_us) >= self._idle_us
        reread = 0 < self._progress.reread_to <= self._progress.offset
        if reread:  # answers wait for this hand-in
            self._progress, self._announced = replace(self._progress, reread_to=0), None
        early = everything or reread or idle or old or self._held_bytes > _MAX_HELD_BYTES
        before = _AFTER_ALL if early else open_interval

        if self._first_held < before and self._forgotten:
            self._drop(self._forgotten)
        segment = self._hand_in(before, open_interval) if self._first_held < before else None
        # Repeated now and then, in case a worker that had lost the partition wrote over it.
        quiet = (self._progress.quiet_since_us, self._progress.offset) if idle else None
        news = open_interval, quiet, now_us // max(self._idle_us, 10**7)
        if segment is None and news == self._announced:
            return None
        self._announced = news
        held_from = [int(records.facts[:, OFFSET].min()) for records in self._held]
        resume_at = min(held_from, default=self._progress.offset)
        return HandIn(segment, replace(self._progress, resume_at=resume_at))

    def close(self, now_us: int) -> HandIn | None:
        """All that is held, and a last word on the progress."""
        self._announced = None
        return self.due(now_us, self._progress.quiet_since_us is not None, everything=True)

    def _advance(self, now_us: int, quiet_since_us: int | None) -> None:
        latest_us, watermark_us = self._progress.latest_us, self._progress.watermark_us
        if latest_us is not None:
            reached_us = min(latest_us, now_us) - self._grace_us
            watermark_us = reached_us if watermark_us is None else max(watermark_us, reached_us)
        self._progress = replace(
            self._progress, watermark_us=watermark_us, quiet_since_us=quiet_since_us
        )

    def _open_interval(self) -> int:
        if self._progress.watermark_us is None:
            return _BEFORE_ALL
        return self.decoder.calendar.interval_at(self._progress.watermark_us)

    def _drop(self, unwanted: Callable[[Records], Flags]) -> None:
        """Let go of some held records, before they can merge with others."""
        for at, records in enumerate(self._held):
            if (dropped := unwanted(records)).any():
                self._held[at] = records.take(np.flatnonzero(~dropped))
        self._held = [records for records in self._held if records.size]
        firsts = [int(records.facts[:, INTERVAL].min()) for records in self._held]
        self._first_held = min(firsts, default=_AFTER_ALL)

    def _hand_in(self, before: int, open_interval: int) -> Encoded:
        records = Records.join(self._held)
        leaving = records.facts[:, INTERVAL] < before
        staying = records.take(np.flatnonzero(~leaving))
        merged = (records.take(np.flatnonzero(leaving)) if staying.size else records).merged()
        whole = range(self._first_whole, open_interval) if self._mines else ()
        mined = mine_blocks(merged, self._settings.blocks.support, whole, {})
        segment = Segment(merged, mined, [void for void in self._voids if void.interval < before])

        self._first_whole = max(self._first_whole, int(merged.facts[:, INTERVAL].max()) + 1)
        self._voids = [void for void in self._voids if void.interval >= before]
        self._held, self._held_bytes = [staying] if staying.size else [], staying.nbytes
        self._first_held = int(staying.facts[:, INTERVAL].min(initial=_AFTER_ALL))
        self._held_since_us = self._held_since_us if staying.size else None
        about = {
            "since": int(records.facts[:, OFFSET].min()),
            "duplicates": int(leaving.sum()) - merged.size,
        }
        return encode_segment(segment, self.decoder.labels, self._header | about)

"""Holds one partition's baskets until their blocks close, then hands them in."""

from dataclasses import dataclass

from msgspec.structs import replace

from basketwatch.baskets.basket_table import BasketTable
from basketwatch.baskets.merging import merge_baskets
from basketwatch.baskets.segment import Segment
from basketwatch.durations import SECOND_US, duration_us
from basketwatch.log.entries import Add, Header, Progress
from basketwatch.pipeline.watermark import (
    extend_runs,
    is_astray,
    is_credible,
    latest_credible_us,
    reached_us,
)
from basketwatch.settings import Settings
from basketwatch.sources.decoder import Decoder
from basketwatch.storage.forgetting import Forgotten
from basketwatch.storage.snapshot import Snapshot

_MAX_HELD_BYTES = 8 << 20
_DOUBT_US = 10 * SECOND_US  # for baskets that have been handed in to confirm their own leap
_BEFORE_ALL, _AFTER_ALL = -(2**62), 2**62


@dataclass(frozen=True)
class HandIn:
    """To be made durable in this order."""

    segment: Add | None
    progress: Progress


class Windowing:
    def __init__(
        self, settings: Settings, decoder: Decoder, progress: Progress, partition: int
    ) -> None:
        self._layout, self.decoder, self._partition = settings.layout(), decoder, partition
        self._grace_us = duration_us(settings.blocks.grace)
        self._idle_us = duration_us(settings.blocks.idle)
        self._forgotten = Forgotten(settings.blocks, decoder.labels.contexts.labels)
        if not progress.runs_us and progress.latest_us is not None:  # as format 1 wrote it
            progress = replace(progress, runs_us=(progress.latest_us,))
        self._progress = progress
        self._announced: object = None
        self._held: list[Segment] = []
        self._held_bytes, self._first_held = 0, _AFTER_ALL
        self._held_since_us: int | None = None
        self._last_read_us = progress.quiet_since_us
        self._latest_held_us = _BEFORE_ALL
        self._doubted_since_us: int | None = None

    def add(self, segment: Segment, next_offset: int, now_us: int) -> None:
        runs_us = self._progress.runs_us
        if segment.baskets.size:
            self._hold(segment)
            self._held_since_us = self._held_since_us or now_us
            if not runs_us or segment.baskets["time_us"].max() > runs_us[-1]:
                self._doubted_since_us = None
            runs_us = extend_runs(runs_us, segment.baskets["time_us"])
            self._last_read_us = now_us  # what is rejected or skipped keeps no partition active
        self._progress = replace(self._progress, offset=next_offset, runs_us=runs_us)

    def due(
        self, snapshot: Snapshot, now_us: int, caught_up: bool, everything: bool = False
    ) -> HandIn | None:
        """What is to be handed in now, if there is anything to say."""
        self._last_read_us = self._last_read_us or now_us
        idle = self._advance(snapshot, now_us, caught_up)
        open_interval = self._open_interval()
        old = now_us - (self._held_since_us or now_us) >= self._idle_us
        reread = 0 < self._progress.reread_to <= self._progress.offset
        if reread:  # answers wait for this hand-in
            self._progress, self._announced = replace(self._progress, reread_to=0), None
        # Only baskets that have been handed in can confirm a leap.
        leaps = bool(self._held) and not is_credible(snapshot, self._latest_held_us)
        early = everything or reread or idle or old or leaps or self._held_bytes > _MAX_HELD_BYTES
        before = _AFTER_ALL if early else open_interval

        segment = self._hand_in(snapshot, before, now_us) if self._first_held < before else None
        # Repeated now and then, in case a worker that had lost the partition wrote over it.
        quiet = (self._progress.quiet_since_us, self._progress.offset) if idle else None
        news = open_interval, quiet, now_us // max(self._idle_us, 10**7)
        if segment is None and news == self._announced:
            return None
        self._announced = news
        held_from = [int(each.baskets["offset"].min()) for each in self._held]
        resume_at = min(held_from, default=self._progress.offset)
        return HandIn(segment, replace(self._progress, resume_at=resume_at))

    def close(self, snapshot: Snapshot, now_us: int) -> HandIn | None:
        """All that is held, and a last word on the progress."""
        self._announced, was_idle = None, self._progress.quiet_since_us is not None
        return self.due(snapshot, now_us, caught_up=was_idle, everything=True)

    def _advance(self, snapshot: Snapshot, now_us: int, caught_up: bool) -> bool:
        """Move the watermark. Returns whether the partition is idle, and so holds nothing back."""
        runs_us, last_read_us = self._progress.runs_us, self._last_read_us or now_us
        latest_us = latest_credible_us(snapshot, runs_us)
        if runs_us[-1:] == (latest_us,):
            self._doubted_since_us = None
        elif runs_us and now_us - (since_us := self._doubted_since_us or now_us) < _DOUBT_US:
            self._doubted_since_us = since_us
        else:  # or it would move the watermark once the feed came within a leap of it
            runs_us = tuple(each for each in runs_us if latest_us is not None and each <= latest_us)
        astray = bool(runs_us or self._doubted_since_us) and is_astray(snapshot, latest_us)
        idle = caught_up and (astray or now_us - last_read_us >= self._idle_us)
        reached = None if latest_us is None else reached_us(latest_us, now_us, self._grace_us)
        self._progress = replace(
            self._progress,
            latest_us=latest_us,
            runs_us=runs_us,
            watermark_us=reached,
            quiet_since_us=last_read_us if idle else None,
        )
        return idle

    def _open_interval(self) -> int:
        if self._progress.watermark_us is None:
            return _BEFORE_ALL
        return self.decoder.calendar.interval_at(self._progress.watermark_us)

    def _hold(self, segment: Segment) -> None:
        self._held.append(segment)
        self._held_bytes += segment.nbytes
        self._first_held = min(self._first_held, int(segment.baskets["interval"].min()))
        self._latest_held_us = max(self._latest_held_us, int(segment.baskets["time_us"].max()))

    def _hand_in(self, snapshot: Snapshot, before: int, now_us: int) -> Add | None:
        """The baskets of the intervals before one. The others stay held."""
        voids = [void for each in self._held for void in each.voids]
        held = Segment(BasketTable.join([each.baskets for each in self._held]), voids=voids)
        since = int(held.baskets["offset"].min())
        forgotten = self._forgotten.among(held.baskets, snapshot.orders.values(), self._partition)
        held = held.without(forgotten)  # before they can merge with others
        due = held.baskets["interval"] < before
        self._held, self._held_bytes, self._first_held = [], 0, _AFTER_ALL
        self._latest_held_us = _BEFORE_ALL
        if due.all():
            self._held_since_us = None
        else:
            self._hold(held.without(due))
        if not due.any():
            return None
        leaving = held.without(~due)
        merged = merge_baskets(leaving.baskets)
        header = Header(
            layout=self._layout,
            made_us=now_us,
            duplicates=leaving.baskets.message_count - merged.message_count,
            since={self._partition: since},
            partition=self._partition,
        )
        return Add(Segment(merged, voids=leaving.voids), self.decoder.labels.names, header)

"""The pattern relation: takes segments in any order, any number of times, and serves blocks."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from itertools import repeat
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import orjson
from cachetools import LRUCache

from basketwatch.answers.request import Slice
from basketwatch.baskets.calendar import Calendar
from basketwatch.baskets.merging import merge_segments
from basketwatch.baskets.records import CONTEXT
from basketwatch.baskets.segment import Labels, Segment, Void
from basketwatch.log.segments import decode_segment
from basketwatch.mining.jit import Ints
from basketwatch.settings import Settings, check_layout
from basketwatch.storage import slab_values as stored
from basketwatch.storage import slabs
from basketwatch.storage.blocks import Blocks, Piece
from basketwatch.storage.forgetting import EXPIRY, Forget, Forgotten, first_kept
from basketwatch.storage.lookups import Lookups
from basketwatch.storage.pending import Pending
from basketwatch.storage.selection import Selection
from basketwatch.storage.slab_values import Draft, Size
from basketwatch.storage.slabs import Slab
from basketwatch.storage.table import Changes, Table, number_in, numbered

_CACHE_BYTES = 192 << 20


class Relation:
    """A segment is stored as it came, and merged when its interval closes or is needed.

    Any thread may call any method. Hold `lock` across several reads that must agree.
    """

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.calendar = Calendar(settings.blocks)
        self.lock = threading.RLock()
        self.labels = Labels()
        self.lookups = Lookups(table, settings, self.labels)
        self.watermark_us: int | None = table.get_json("watermark")
        self.revision = 0  # counts changes since the relation was opened
        self.duplicates = 0  # messages that merged into another since then
        self.timing: Callable[[], AbstractContextManager[Any]] = nullcontext  # around each merge
        self._changed_at: dict[int, int] = {}
        self._sizes = stored.read_sizes(table)
        self._pending = Pending()
        self._contexts: dict[int, Ints] = {}  # by interval, once they have been asked for
        self._unwritten: dict[Slab, Blocks] = {}  # what a reader has merged for itself
        self._cache: LRUCache[Hashable, tuple[Blocks, int]] = LRUCache(_CACHE_BYTES, itemgetter(1))
        for _, value in table.scan("labels/"):
            items, contexts = orjson.loads(value)
            self.labels.items.encode(items)
            self.labels.contexts.encode(map(tuple, contexts))
        self._labels_written = self._label_counts()
        self.orders = {
            f"forget/{name}": msgspec.json.decode(order, type=Forget)
            for name, order in table.scan("forget/")
        }
        self._forgotten = Forgotten(self.orders, settings.blocks, self.labels)
        for key, packed in table.scan("pending/"):
            self._pending.add(self._remembered(*self._decode(packed)), number_in(key))

    @property
    def open_interval(self) -> int | None:
        """Every interval before this one has closed."""
        return None if self.watermark_us is None else self.calendar.interval_at(self.watermark_us)

    @property
    def through(self) -> str | None:
        return None if self.open_interval is None else self.calendar.label(self.open_interval)

    @property
    def kept_from(self) -> int | None:
        """The first interval that `blocks.keep` allows."""
        return first_kept(self.calendar, self.settings.blocks, self.watermark_us)

    def apply(
        self,
        segments: Sequence[bytes],
        also: Changes,
        watermark_us: int | None = None,
        sync: bool = False,
    ) -> list[bytes]:
        """Store segments and other changes in one write. The watermark never retreats.

        Returns the segments that held forgotten baskets, which are left out.
        """
        with self.lock:
            whole = {packed: self._decode(packed) for packed in segments}
            decoded = {packed: self._remembered(*each) for packed, each in whole.items()}
            useful = [packed for packed, segment in decoded.items() if segment.records.size]
            by_number = dict(zip(self._pending.next_numbers(len(useful)), useful, strict=True))
            changes = dict(also)
            changes |= {f"pending/{numbered(n)}": packed for n, packed in by_number.items()}
            marks = [mark for mark in (self.watermark_us, watermark_us) if mark is not None]
            changes["watermark"] = orjson.dumps(max(marks, default=None))
            self._write_with_labels(changes, sync)

            self.watermark_us = max(marks, default=None)
            for number, packed in by_number.items():
                self._note_change(self._pending.add(decoded[packed], number))
            self.settle(self._pending.overdue())
        return [packed for packed, (segment, _) in whole.items() if decoded[packed] is not segment]

    def hold(
        self,
        segment: Segment,
        items: Sequence[str],
        contexts: Sequence[tuple[str, ...]],
        also: Changes,
    ) -> None:
        """Take a segment and the labels of its codes. It is not stored until it is settled."""
        with self.lock:
            own = self._remembered(segment.relabelled(items, contexts, self.labels), None)
            self._write_with_labels(also)
            self._note_change(self._pending.add(own, self._pending.next_numbers(1)[0]))
            self.settle(self._pending.overdue())

    def forget(self, name: str, order: Forget, also: Changes) -> int:
        """Delete blocks, keep the order and give back the disk. Returns how many baskets went.

        The order and `also` are written last, so that an interrupted one is done again.
        """
        selection = Selection(self.calendar, self.settings.blocks.context, order)
        with self.lock:
            self.settle(self.unsettled())
            draft, before = Draft(self.table, also), self.totals()[0]
            touched = set()
            draft.changes[name] = msgspec.json.encode(order) if order.ends else None
            for slab in (each for at in self.intervals(selection) for each in self._slabs(at)):
                if selection.all_contexts:
                    draft.remove(slab)
                    continue
                segment = stored.read_segment(self.table, slab)
                left = segment.without(self._forgotten.selected(segment.records, name, order))
                if left is not segment:
                    touched.add(slab.interval)
                    self._replace(slab, left)  # at once, or all the period's would be in memory
            self._commit(draft, sync=True)
            self.orders[name] = order
            touched |= {slab.interval for slab in draft.sizes}
            self._note_change(touched)
            self._cache.clear()
            deleted = before - self.totals()[0]
        if touched:
            stored.free_disk(self.table, min(touched), max(touched))
        return deleted

    def asked_orders(self) -> list[Forget]:
        """The kept orders of `forget`, and not that of `blocks.keep`."""
        return [order for name, order in list(self.orders.items()) if name != EXPIRY]

    def select(self, slice_: Slice) -> Selection:
        """A selection that may go by looked-up context too."""
        return Selection(self.calendar, self.settings.context_fields, slice_)

    def intervals(self, selection: Selection | None = None) -> list[int]:
        """The intervals that have been handed anything, ascending."""
        with self.lock:
            every = sorted(self._sizes.keys() | self._pending.intervals())
        return list(filter(selection.covers, every)) if selection else every

    def changed_at(self, intervals: Iterable[int]) -> int:
        """The latest `revision` that touched any of some intervals."""
        return max(map(self._changed_at.get, intervals, repeat(0)), default=0)

    def size(self, interval: int) -> Size:
        with self.lock:
            if interval in self._pending.intervals():
                self.settle([interval])
            return _sum(self._sizes.get(interval, {}).values())

    def totals(self) -> tuple[int, int]:
        """The merged baskets, and the records that wait for a merge. It never waits."""
        size = _sum([size for sizes in list(self._sizes.values()) for size in sizes.values()])
        return size.baskets, self._pending.records

    def count_blocks(self) -> int:
        """It merges all that is pending."""
        self.settle(self.unsettled())
        return sum(self._merged_contexts(interval).size for interval in self.intervals())

    def stored_contexts(self) -> set[int]:
        """The codes of those that have baskets. A label outlasts the last of them."""
        with self.lock:
            parts = [part for at in self._pending.intervals() for part in self._pending.of(at)]
            codes = [part.records.facts[:, CONTEXT] for part in parts]
            return set(_distinct([*codes, *map(self._merged_contexts, self._sizes)]).tolist())

    def blocks(self, interval: int, lean: bool = False) -> list[Blocks]:
        """One for each slab. Lean ones take little memory, and more time to count in."""
        with self.lock:
            self.settle([interval])
            sold = (slab for slab, size in self._sizes.get(interval, {}).items() if size.baskets)
            return [self._unwritten.get(slab) or self._read(slab, lean) for slab in sorted(sold)]

    def pieces(self, interval: int, selection: Selection) -> list[Piece]:
        """The selected blocks of an interval."""
        every = self.blocks(interval) if selection.covers(interval) else []
        contexts = self.lookups.contexts()
        return list(filter(None, (selection.piece(blocks, contexts) for blocks in every)))

    def cached(self, key: Hashable) -> Blocks | None:
        with self.lock:
            blocks, weight = self._cache.get(key, (None, 0))
            if blocks and blocks.nbytes != weight:  # queries have drawn more bitmaps
                self.cache(key, blocks)
            return blocks

    def cache(self, key: Hashable, blocks: Blocks) -> None:
        with self.lock, suppress(ValueError):  # larger than the whole cache
            self._cache.pop(key, None)
            self._cache[key] = blocks, blocks.nbytes

    def settle(self, intervals: Iterable[int]) -> None:
        """Merge what is pending for these intervals, and mine the blocks that changed."""
        for interval in intervals:
            with self.lock:
                if interval in self._pending.intervals():
                    self._settle(interval)

    def unsettled(self) -> list[int]:
        with self.lock:
            return sorted(self._pending.intervals())

    def settle_closed(self) -> None:
        self.settle(filter(self._is_closed, self.unsettled()))

    def unmatched_voids(self) -> list[Void]:
        """The voids of closed blocks that have matched no sale and have not been reported."""
        with self.lock:
            self.settle(list(filter(self._is_closed, self._pending.with_voids())))
            due = [
                slab
                for sizes in self._sizes.values()
                for slab, size in sizes.items()
                if size.voids and self._is_closed(slab.interval)
            ]
            return [void for slab in due for void in stored.read_segment(self.table, slab).voids]

    def mark_reported(self, voids: Sequence[Void]) -> None:
        reported = {(void.time_us, void.key) for void in voids}
        for interval in {void.interval for void in voids}:
            with self.lock:
                self.settle([interval])
                for slab in self._slabs(interval):
                    if self._sizes[interval][slab].voids:
                        segment = stored.read_segment(self.table, slab)
                        left = [v for v in segment.voids if (v.time_us, v.key) not in reported]
                        self._replace(slab, replace(segment, voids=left))

    def _decode(self, packed: bytes) -> tuple[Segment, int | None]:
        segment, header = decode_segment(packed, self.labels)
        check_layout(self.settings.layout(), header["layout"])
        self.duplicates += header["duplicates"]
        return segment, header["partition"]

    def _remembered(self, segment: Segment, partition: int | None) -> Segment:
        return segment.without(self._forgotten.among(segment.records, partition))

    def _slabs(self, interval: int) -> list[Slab]:
        return sorted(self._sizes.get(interval, ()))

    def _merged_contexts(self, interval: int) -> Ints:
        with self.lock:
            if interval not in self._contexts:
                self._contexts[interval] = _distinct(
                    blocks.contexts
                    if (blocks := self._unwritten.get(slab))
                    else stored.read_contexts(self.table, slab)
                    for slab in self._slabs(interval)
                )
            return self._contexts[interval]

    def _read(self, slab: Slab, lean: bool) -> Blocks:
        blocks = self.cached((slab, lean))
        if blocks is None:
            self.cache((slab, lean), blocks := stored.read_blocks(self.table, slab, lean))
        return blocks

    def _settle(self, interval: int) -> None:
        """A slab at a time. A crash part way leaves the segments pending, to be merged again."""
        old, support = self._slabs(interval), self.settings.blocks.support
        for number, share in slabs.deal(self._pending.of(interval), old):
            draft = Draft(self.table)
            if old:
                share.insert(0, stored.read_segment(self.table, old[number]))
                draft.remove(old[number])
            for segments in slabs.split(share):
                with self.timing():
                    merged = merge_segments(interval, segments, support)
                draft.add(interval, merged)
                self.duplicates += sum(each.records.size for each in segments) - merged.records.size
            self._commit(draft)
        if not self.table.read_only and (done := self._pending.finished_by(interval)):
            self.table.write({f"pending/{numbered(number)}": None for number in done})
        self._pending.remove(interval)

    def _replace(self, slab: Slab, segment: Segment) -> None:
        draft = Draft(self.table)
        draft.remove(slab)
        draft.add(slab.interval, segment)
        self._commit(draft)

    def _commit(self, draft: Draft, sync: bool = False) -> None:
        if not self.table.read_only or sync:
            self.table.write(draft.changes, sync)
        for slab, size in draft.sizes.items():
            # Replaced whole, for those who read it without the lock.
            sizes = {**self._sizes.get(slab.interval, {}), slab: size}
            self._sizes[slab.interval] = {each: size for each, size in sizes.items() if size}
            if not self._sizes[slab.interval]:
                del self._sizes[slab.interval]
            self._contexts.pop(slab.interval, None)
            for lean in (False, True):
                self._cache.pop((slab, lean), None)
        for slab, blocks in draft.blocks.items():
            if self.table.read_only:
                self._unwritten[slab] = blocks
            else:
                self.cache((slab, False), blocks)

    def _is_closed(self, interval: int) -> bool:
        watermark_us = self.watermark_us
        return watermark_us is not None and self.calendar.start_us(interval + 1) <= watermark_us

    def _note_change(self, intervals: Iterable[int]) -> None:
        self.revision += 1
        self._changed_at.update(dict.fromkeys(intervals, self.revision))

    def _label_counts(self) -> tuple[int, int]:
        return len(self.labels.items), len(self.labels.contexts)

    def _write_with_labels(self, changes: Changes, sync: bool = False) -> None:
        """The labels that are new since the last such write go with it."""
        items, contexts = self._labels_written
        new = [self.labels.items.labels[items:], self.labels.contexts.labels[contexts:]]
        labels = {f"labels/{numbered(items + contexts)}": orjson.dumps(new)} if any(new) else {}
        self.table.write({**changes, **labels}, sync)
        self._labels_written = self._label_counts()


def _distinct(codes: Iterable[Ints]) -> Ints:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *codes]))


def _sum(sizes: Collection[Size]) -> Size:
    if len(sizes) == 1:  # as for nearly every interval, several times in each query
        return next(iter(sizes))
    return Size(*map(sum, zip(Size(0, 0, 0, 0), *sizes, strict=True)))

"""A monitor's recent panes, by group, kept in step with the relation."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from basketwatch.answers.request import Slice
from basketwatch.mining.rows import Rows
from basketwatch.monitor.fingerprints import Fingerprints
from basketwatch.monitor.group import Lengths
from basketwatch.monitor.journal import GroupKey, Journal, key_of, text_of
from basketwatch.settings import MonitorSettings
from basketwatch.storage.blocks import Piece
from basketwatch.storage.relation import Relation
from basketwatch.storage.snapshot import Snapshot

# 1980. A till that has lost its clock counts from 1970, and its sales are in no window.
_EARLIEST_US = 315_532_800 * 10**6


class GroupPanes:
    """A pane stays the same object for as long as its baskets stay the same."""

    def __init__(self, settings: MonitorSettings, relation: Relation, journal: Journal) -> None:
        self._settings, self._relation, self._journal = settings, relation, journal
        self._lengths = Lengths.of(settings, relation.settings.blocks)
        self._level = relation.lookups.level(settings.level)
        self.labels = self._level.items.labels
        self._fingerprints = Fingerprints(self.labels)
        self._selection = relation.select(Slice(settings.where))
        self._selection.first = relation.calendar.interval_at(_EARLIEST_US)
        self._by = [relation.settings.context_fields.index(field) for field in settings.by]
        self._by_interval: dict[int, dict[GroupKey, Rows]] = {}
        # What was read outside the span since the last move: panes, and who has one.
        self._outside: dict[int, dict[GroupKey, Rows]] = {}
        self._sellers: dict[int, Collection[GroupKey]] = {}
        self._lender: GroupPanes | None = None
        self.span, self._revision = range(0), -1
        self.pinned: Snapshot | None = None  # read in place of the relation's latest
        self.lost_to: int | None = None  # before this, only the journal knows who had a pane

    @property
    def snapshot(self) -> Snapshot:
        return self.pinned or self._relation.snapshot

    def borrowing(self) -> GroupPanes:
        """Others on the same snapshot, which share the panes that these hold."""
        other = GroupPanes(self._settings, self._relation, self._journal)
        other._lender, other.pinned, other.lost_to = self, self.snapshot, self.lost_to
        return other

    def move_to(self, span: range) -> None:
        """Hold these intervals' panes as the snapshot has them."""
        snapshot, self._outside, self._sellers = self.snapshot, {}, {}
        kept = range(max(span.start, self.span.start), min(span.stop, self.span.stop))
        touched = snapshot.revision != self._revision and snapshot.changed_at(kept) > self._revision
        if span == self.span and not touched:
            self._revision = snapshot.revision
            return
        held = {each: panes for each, panes in self._by_interval.items() if each in span}
        for interval in span if touched or span.start not in kept else range(kept.stop, span.stop):
            if interval in kept and snapshot.changed_at([interval]) <= self._revision:
                continue
            old, new = held.pop(interval, {}), self._read(interval)
            same = {key: old[key] for key in old.keys() & new if old[key].equals(new[key])}
            held |= {interval: new | same} if new else {}
        self._by_interval, self.span, self._revision = held, span, snapshot.revision

    def has_baskets(self, interval: int) -> bool:
        return bool(self._pieces(interval))

    def held_from(self, first: int) -> list[int]:
        return [interval for interval in self._by_interval if interval >= first]

    def held_keys(self, first: int) -> set[GroupKey]:
        return {key for interval in self.held_from(first) for key in self._by_interval[interval]}

    def going_on(self, previous: int) -> set[GroupKey]:
        """The groups with baskets in the window that the span ends with, or in the one before."""
        intervals = {interval for window in self._windows(previous) for interval in window}
        return {key for interval in intervals for key in self._sellers_in(interval)}

    def goes_on(self, key: GroupKey, previous: int) -> bool:
        return any(self._sold_in(key, reversed(window)) for window in self._windows(previous))

    def has_whole_baseline(self, key: GroupKey) -> bool:
        """Whether a group was selling when the baseline began. After a long silence it is new."""
        lengths = self._lengths
        if not lengths.baseline:
            return False
        start = self.span.stop - lengths.recent - lengths.baseline
        held = (at for at, panes in self._by_interval.items() if at >= start and key in panes)
        first = min(held, default=self.span.stop)
        return self._sold_in(key, range(start, first - lengths.span - 1, -1))

    def of(self, key: GroupKey) -> dict[int, Rows]:
        return {each: panes[key] for each, panes in self._by_interval.items() if key in panes}

    def also(self, key: GroupKey, intervals: range) -> dict[int, Rows]:
        """A group's panes in intervals that need not be held."""
        for each in intervals:
            if each not in self.span and each not in self._outside:
                self._outside[each] = self._read(each)
        found = {each: self._by_interval.get(each) or self._outside.get(each) for each in intervals}
        return {each: panes[key] for each, panes in found.items() if panes and key in panes}

    def fingerprints(self, interval: int) -> dict[str, int]:
        """Of any interval's panes, as a page of the journal has them."""
        panes = (
            self._by_interval.get(interval, {}) if interval in self.span else self._read(interval)
        )
        return {text_of(key): self._fingerprints.of(baskets) for key, baskets in panes.items()}

    def _windows(self, previous: int) -> list[range]:
        return [range(end - self._lengths.window, end) for end in (self.span.stop, previous)]

    def _sold_in(self, key: GroupKey, intervals: Iterable[int]) -> bool:
        return any(key in self._sellers_in(interval) for interval in intervals)

    def _sellers_in(self, interval: int) -> Collection[GroupKey]:
        """The groups that have a pane in any interval. No baskets are read for this."""
        if interval in self.span:
            return self._by_interval.get(interval, ())
        if interval not in self._sellers:
            self._sellers[interval] = self._read_sellers(interval)
        return self._sellers[interval]

    def _read_sellers(self, interval: int) -> Collection[GroupKey]:
        if self.lost_to is not None and interval < self.lost_to:
            return set(map(key_of, self._journal.page(interval + 1).panes))
        if interval not in self.snapshot.summaries or not self._selection.covers(interval):
            return ()
        contexts, labels = self.snapshot.block_sizes(interval)[0], self._relation.lookups.contexts()
        selected = contexts[self._selection.matches(labels)[contexts]].tolist()
        return {tuple(labels[context][field] for field in self._by) for context in selected}

    def _pieces(self, interval: int) -> list[Piece]:
        every = (
            self.snapshot.blocks(interval, mined=False) if self._selection.covers(interval) else []
        )
        return self._selection.pieces(every, self._relation.lookups.contexts())

    def _read(self, interval: int) -> dict[GroupKey, Rows]:
        if self._lender and interval in self._lender.span:
            return self._lender._by_interval.get(interval, {})
        parts = defaultdict(list)
        for piece in self._pieces(interval):
            for key, baskets in self._by_group(piece).items():
                parts[key].append(baskets)
        return {key: self._level.rolled_up(Rows.join(some)) for key, some in parts.items()}

    def _by_group(self, piece: Piece) -> dict[GroupKey, Rows]:
        if not self._by:
            return {(): piece.baskets()}
        labels, blocks = self._relation.lookups.contexts(), piece.blocks
        baskets, ranges = blocks.baskets, piece.pick(blocks.ranges).tolist()  # unpacked once
        members = defaultdict(list)
        for context, bounds in zip(piece.column("contexts").tolist(), ranges, strict=True):
            key = tuple(labels[context][field] for field in self._by)
            members[key].append(baskets.take(np.arange(*bounds)))
        return {key: Rows.join(some) for key, some in members.items()}

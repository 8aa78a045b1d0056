"""A monitor's recent panes, by group, kept in step with the relation."""

from collections import defaultdict

import numpy as np

from basketwatch.answers.request import Slice
from basketwatch.mining.rows import Rows
from basketwatch.monitor.checkpoints import GroupKey
from basketwatch.settings import MonitorSettings
from basketwatch.storage.blocks import Piece
from basketwatch.storage.relation import Relation
from basketwatch.storage.snapshot import Snapshot


class GroupPanes:
    """A pane stays the same object for as long as its baskets stay the same."""

    def __init__(self, settings: MonitorSettings, relation: Relation) -> None:
        self._relation, self._level = relation, relation.lookups.level(settings.level)
        self._selection = relation.select(Slice(settings.where))
        self._by = [relation.settings.context_fields.index(field) for field in settings.by]
        self._by_interval: dict[int, dict[GroupKey, Rows]] = {}
        # Panes outside the span that were read since the last move, for all groups.
        self._outside: dict[int, dict[GroupKey, Rows]] = {}
        self._span, self._revision = range(0), -1

    def move_to(self, span: range) -> set[tuple[int, GroupKey]]:
        """Hold these intervals' panes as they are now. Returns those that are new or changed."""
        snapshot, changed = self._relation.snapshot, set()
        self._outside = {}
        kept = range(max(span.start, self._span.start), min(span.stop, self._span.stop))
        touched = snapshot.changed_at(kept) > self._revision
        if span == self._span and not touched:
            return set()
        held = {each: panes for each, panes in self._by_interval.items() if each in span}
        for interval in span if touched or span.start not in kept else range(kept.stop, span.stop):
            if interval in kept and snapshot.changed_at([interval]) <= self._revision:
                continue
            old, new = held.pop(interval, {}), self._read(snapshot, interval)
            same = {key: old[key] for key in old.keys() & new if old[key].equals(new[key])}
            changed |= {(interval, key) for key in (old.keys() | new) - same.keys()}
            held |= {interval: new | same} if new else {}
        self._by_interval, self._span, self._revision = held, span, snapshot.revision
        return changed

    def has_baskets(self, interval: int) -> bool:
        return bool(self._pieces(self._relation.snapshot, interval))

    def keys_in(self, intervals: range) -> set[GroupKey]:
        return {
            key for each, panes in self._by_interval.items() if each in intervals for key in panes
        }

    def of(self, key: GroupKey) -> dict[int, Rows]:
        return {each: panes[key] for each, panes in self._by_interval.items() if key in panes}

    def also(self, key: GroupKey, intervals: range) -> dict[int, Rows]:
        """A group's panes in intervals that need not be held."""
        for each in intervals:
            if each not in self._span and each not in self._outside:
                self._outside[each] = self._read(self._relation.snapshot, each)
        found = {each: self._by_interval.get(each) or self._outside.get(each) for each in intervals}
        return {each: panes[key] for each, panes in found.items() if panes and key in panes}

    def _pieces(self, snapshot: Snapshot, interval: int) -> list[Piece]:
        every = snapshot.blocks(interval, mined=False) if self._selection.covers(interval) else []
        return self._selection.pieces(every, self._relation.lookups.contexts())

    def _read(self, snapshot: Snapshot, interval: int) -> dict[GroupKey, Rows]:
        parts = defaultdict(list)
        for piece in self._pieces(snapshot, interval):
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

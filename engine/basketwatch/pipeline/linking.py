"""Derives the links that new segments bring, and puts their outcome on the log.

It gathers the rows that those links depend on, and leaves their meaning to baskets/amendments.py.
A feed with no stray void and with one version throughout has nothing to do here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from basketwatch.baskets.amendments import Amendments
from basketwatch.baskets.basket_table import BasketTable, run_starts
from basketwatch.baskets.segment import Segment
from basketwatch.log.entries import Add, Header, Linked
from basketwatch.mining.jit import Ints
from basketwatch.settings import Settings
from basketwatch.storage.families import NO_KEYS, Families, among, united
from basketwatch.storage.segment_values import Summary, since_of
from basketwatch.storage.snapshot import Snapshot

_KEYS_AT_ONCE = 200_000
_PERIODS_AT_ONCE = 32


def unlinked(snapshot: Snapshot, settings: Settings) -> list[Summary]:
    """The segments whose links are still to be derived. No fold takes them before that."""
    if not (settings.input.unique_ids or snapshot.traits["marks"] or len(snapshot.traits) > 1):
        return []
    loose, done = snapshot.loose(snapshot.unfolded), snapshot.linked.position
    new = [each for each in loose if each.entered_at is not None and each.entered_at >= done]
    # Any links but those of the last derivation may be a stale worker's, and are checked again.
    return [each for each in new if not (each.is_links and each.as_of == done)]


def link(
    snapshot: Snapshot, settings: Settings, now_us: int, also: Iterable[int] = ()
) -> Iterator[Add | Linked]:
    """The entries that are due, if any. All rows of the intervals in `also` count as new."""
    given = settings.input
    done = Linked(snapshot.position, given.amend_within_us, given.unique_ids)
    if (done.within_us, done.unique_ids) != (snapshot.linked.within_us, snapshot.linked.unique_ids):
        also = snapshot.summaries
    new = [(each, interval) for each in unlinked(snapshot, settings) for interval in each.rows]
    new += [(each, interval) for interval in also for each in snapshot.summaries[interval]]
    if not new:
        return
    linker = _Linker(snapshot, Amendments(settings))
    for families in linker.touched_by(new):
        if (changes := linker.amendments.changes(families, snapshot.position + 1)).size:
            header = Header(
                layout=settings.layout(),
                made_us=now_us,
                since=since_of(each for each, _ in new),
                is_links=True,
                as_of=snapshot.position,
            )
            yield Add(Segment(changes), snapshot.labels.names, header)
    yield done


class _Linker:
    def __init__(self, snapshot: Snapshot, amendments: Amendments) -> None:
        self.amendments, self._within_us = amendments, amendments.within_us
        self._stored = Families(snapshot, amendments.days)

    def touched_by(self, new: Iterable[tuple[Summary, int]]) -> Iterator[BasketTable]:
        """The rows of the families that new rows may change, some periods at a time."""
        by_period, seeds = defaultdict(list), {}
        for summary, interval in new:
            by_period[self._stored.period_of(interval)].append((summary, interval))
        for period, segments in sorted(by_period.items()):
            keys = np.concatenate([self._stored.keys_of(*each) for each in segments])
            if (linkable := self._linkable(period, keys)).size:
                seeds[period] = linkable
            if len(seeds) >= _PERIODS_AT_ONCE or sum(map(len, seeds.values())) > _KEYS_AT_ONCE:
                yield self._gather(seeds)
                seeds = {}
        if seeds:
            yield self._gather(seeds)

    def _linkable(self, period: int, keys: Ints) -> Ints:
        """Those of a period's new keys that have other rows to link with."""
        stored, found = self._stored, [self._marked(period, keys)]
        versions = {each for summary, _ in stored.segments(period) for each in summary.versions}
        if self.amendments.unique_ids or len(versions) > 1:
            every = stored.keys(period)
            ascending = np.sort(every[among(every, keys)])
            found.append(ascending[1:][ascending[1:] == ascending[:-1]])
        found += [hits for _, hits in self._elsewhere(period, keys)]
        return united(*found)

    def _gather(self, seeds: Mapping[int, Ints]) -> BasketTable:
        """Follow each row to those that its link depends on, until no more turn up."""
        every_key = united(*seeds.values())
        read = cache(lambda period: self._stored.rows(period, every_key))
        waiting, gathered = dict(seeds), dict[int, Ints]()

        def rows_of(period: int, keys: Ints) -> BasketTable:
            rows: BasketTable = read(period)
            return rows.where(among(rows["key"], keys))

        while waiting:
            period, keys = waiting.popitem()
            had = gathered.get(period, NO_KEYS)
            if not (keys := keys[~among(keys, had)]).size:
                continue
            gathered[period] = united(keys, had)
            rows = rows_of(period, keys)
            related = [*self._elsewhere(period, rows["key"]), *self._amended_sales(rows)]
            # Two earlier sales leave a void unmatched, whatever came before those.
            voids, seen_once = self._opening_voids(rows), NO_KEYS
            for earlier in self._stored.near(period, self._within_us, 0):
                if voids.size and among(self._stored.keys(earlier), voids).any():
                    found = rows_of(earlier, voids)
                    related.append((earlier, sold := found["key"][found["sold"] > 0]))
                    voids = voids[~(among(voids, sold) & among(voids, seen_once))]
                    seen_once = united(seen_once, sold)
            for other, hits in related:
                waiting[other] = united(hits, waiting.get(other, NO_KEYS))
        return BasketTable.join([rows_of(*each) for each in gathered.items()])

    def _elsewhere(self, period: int, keys: Ints) -> Iterator[tuple[int, Ints]]:
        """The other periods that may have an amendment of these keys, and of which."""
        is_unique = self.amendments.unique_ids
        for other in self._stored.near(period, self._within_us * is_unique, self._within_us):
            theirs = self._stored.keys(other) if is_unique else self._stored.marks(other)
            if theirs.size and (hits := theirs[among(theirs, keys)]).size:
                yield other, hits

    def _marked(self, period: int, keys: Ints) -> Ints:
        return keys[among(keys, self._stored.marks(period))]

    def _amended_sales(self, rows: BasketTable) -> Iterator[tuple[int, Ints]]:
        """The periods of the sales that some rows have amended so far."""
        links = rows.where(rows["amends_us"] != 0)
        periods = self._stored.periods.intervals_at(links["time_us"] - links["amends_us"])
        return ((period, links["key"][periods == period]) for period in set(periods.tolist()))

    def _opening_voids(self, rows: BasketTable) -> Ints:
        """The keys with a void that no sale of its own day comes before."""
        instants = rows.where(rows["is_part"] == 0)
        instants = instants.take(np.lexsort((instants["time_us"], instants["key"])))
        days = self.amendments.days.intervals_at(instants["time_us"])
        firsts = run_starts(instants["key"], days)[:-1]
        return np.compress(instants["sold"][firsts] == 0, instants["key"][firsts])

"""What a load does to the baskets that were stored before it."""

import numpy as np

from basketwatch.baskets.basket_table import mixed
from basketwatch.durations import DAY_US
from basketwatch.log.entries import Forget
from basketwatch.mining.jit import Ints
from basketwatch.settings import Settings
from basketwatch.storage.segment_values import Summary
from basketwatch.storage.selection import Selection
from basketwatch.storage.snapshot import Snapshot


def added_after(snapshot: Snapshot, position: int) -> list[Summary]:
    return [each for each in snapshot.loose(snapshot.unfolded) if each.as_of > position]


def replacing(snapshot: Snapshot, position: int) -> Forget | None:
    """The order to delete what was there at a position, in each block that has had a sale since."""
    blocks, intervals = set[int](), set[int]()
    for summary in added_after(snapshot, position):
        intervals.update(summary.rows)
        for interval in summary.rows:
            if segment := snapshot.rows_of(summary, interval):
                blocks.update(
                    np.unique(segment.baskets.blocks[segment.baskets["sold"] > 0]).tolist()
                )
    if not blocks:
        return None
    first, end = map(snapshot.calendar.label, (min(intervals), max(intervals) + 1))
    return Forget(from_=first, to=end, offset=position, blocks=tuple(blocks))


def relinked_after(snapshot: Snapshot, order: Forget, settings: Settings) -> list[int]:
    """The intervals whose links may have led into or out of the replaced blocks."""
    selection, calendar = Selection(snapshot.calendar, (), order), snapshot.calendar
    reach_us = settings.input.amend_within_us + DAY_US
    first = calendar.interval_at(calendar.start_us(selection.first) - reach_us)
    last = calendar.interval_at(calendar.start_us(selection.end) + reach_us)
    return [
        at
        for at, some in snapshot.summaries.items()
        if first <= at <= last and any(each.marks for each in some)
    ]


def changed_baskets(before: Snapshot, after: Snapshot) -> int:
    """How many of the baskets of one snapshot have other items in a later one, or are gone."""
    touched = [at for at in before.summaries if after.changed_at([at]) > before.revision]
    return sum(
        int(np.isin(_fingerprints(before, at), _fingerprints(after, at), invert=True).sum())
        for at in touched
    )


def _fingerprints(snapshot: Snapshot, interval: int) -> Ints:
    """A hash of each basket's identity and items."""
    found = [np.zeros(0, np.int64)]
    for rows in snapshot.merged_rows(interval) if interval in snapshot.summaries else ():
        baskets = rows.purchases()
        found.append(mixed(baskets.identities) + baskets.item_hashes)
    return np.concatenate(found)

"""What is due as time moves on. The worker and the embedded store only carry it out."""

from collections.abc import Sequence
from typing import NamedTuple

from basketwatch.durations import SECOND_US
from basketwatch.log.entries import Close, Forget
from basketwatch.monitor.checkpoints import stored_checkpoint
from basketwatch.pipeline.folding import MAX_LOOSE_BYTES, Fold
from basketwatch.pipeline.linking import unlinked
from basketwatch.pipeline.watermark import latest_credible_us
from basketwatch.storage.leaps import frontier
from basketwatch.storage.relation import Relation
from basketwatch.storage.segment_values import Summary
from basketwatch.storage.snapshot import Snapshot

MAX_LOOSE = 256  # segments of one interval
# A fold writes whole slabs anew, so late rows wait: a second for this many stored rows each.
_STORED_ROWS_A_SECOND = 200
_LONGEST_WAIT_SECONDS = 600


class Due(NamedTuple):
    """Once these are applied, more may be due."""

    fold: Fold | None  # it also reports voids that match no sale, and deletes forgotten baskets
    expire: Forget | None


def closing(snapshot: Snapshot, watermark_us: int | None) -> Close | None:
    """The entry for a feed's watermark, if that closes an interval. Monitors follow it."""
    if watermark_us is None:
        return None
    first_open = snapshot.open_interval
    closes = first_open is None or watermark_us >= snapshot.calendar.start_us(first_open + 1)
    return Close(watermark_us) if closes else None


def closing_all(snapshot: Snapshot, runs_us: Sequence[int], now_us: int) -> Close | None:
    """The entry that closes every block after a load, but for a few baskets with a wrong date.

    Those may be an earlier load's, which the feed has come near since. So past this load's own
    sales, any gap must be confirmed.
    """
    calendar, latest_us = snapshot.calendar, latest_credible_us(snapshot, runs_us)
    reached = [
        snapshot.open_interval,
        None if latest_us is None else calendar.interval_at(latest_us),
    ]
    first = max((each for each in reached if each is not None), default=None)
    last = frontier(calendar, snapshot.summaries.keys(), first, snapshot.basket_count, leap_us=0)
    stored = [at for at in snapshot.summaries if last is not None and at <= last]
    if not stored:
        return None
    # A till whose clock is ahead must not close blocks that have not begun.
    return Close(calendar.start_us(min(max(stored), calendar.interval_at(now_us)) + 1))


def advance(relation: Relation, now_us: int, rest_us: int = 0) -> Due:
    """What is due in the intervals that have closed. New segments rest before they are folded."""
    snapshot = relation.snapshot
    waiting = unlinked(snapshot, relation.settings)
    return Due(_fold_due(snapshot, waiting, now_us, rest_us), _expiry_due(relation, snapshot))


def loose_bytes(snapshot: Snapshot) -> int:
    return sum(each.nbytes for each in snapshot.loose(snapshot.unfolded))


def _fold_due(snapshot: Snapshot, waiting: list[Summary], now_us: int, rest_us: int) -> Fold | None:
    if loose_bytes(snapshot) - sum(each.nbytes for each in waiting) > MAX_LOOSE_BYTES:
        return Fold(snapshot.unfolded)
    ready = snapshot.unfolded.difference(*(each.rows for each in waiting))
    due = frozenset(at for at in ready if _is_due(snapshot, at, now_us, rest_us))
    return Fold(due) if due else None


def _is_due(snapshot: Snapshot, interval: int, now_us: int, rest_us: int) -> bool:
    summaries, loose = snapshot.summaries[interval], snapshot.loose([interval])
    if len(loose) >= MAX_LOOSE or any(each.has_forgotten for each in summaries):
        return True
    if snapshot.open_interval is None or interval >= snapshot.open_interval:
        return False
    waited_us = max(0, now_us - min(each.made_us for each in loose or summaries)) - rest_us
    if not loose or any(interval in each.voids for each in summaries):
        return waited_us >= 0
    late = sum(each.rows[interval] for each in loose)
    stored = sum(each.rows[interval] for each in summaries) - late
    wait_s = min(stored // (late * _STORED_ROWS_A_SECOND), _LONGEST_WAIT_SECONDS)
    return waited_us >= wait_s * SECOND_US


def _expiry_due(relation: Relation, snapshot: Snapshot) -> Forget | None:
    """The order to delete what is past `blocks.keep`, if there is any that no monitor needs."""
    end = snapshot.kept_from
    if end is None:
        return None
    kept = (at for at, some in snapshot.summaries.items() if not all(s.has_forgotten for s in some))
    if (first := min(kept, default=end)) >= end:
        return None
    for monitor in relation.settings.monitor:
        if (needs_from := stored_checkpoint(relation, monitor).needs_from) is None:
            return None
        end = min(end, needs_from)
    return Forget(to=snapshot.calendar.label(end)) if first < end else None

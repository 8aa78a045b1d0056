"""Orders to delete blocks. Each is kept, so that a replay cannot bring back what it deleted."""

from collections.abc import Mapping

import numpy as np

from basketwatch.answers.request import Slice
from basketwatch.baskets.calendar import Calendar
from basketwatch.baskets.records import CONTEXT, INTERVAL, OFFSET, Records
from basketwatch.baskets.segment import Labels
from basketwatch.durations import duration_us
from basketwatch.mining.jit import Flags
from basketwatch.settings import BlockSettings
from basketwatch.storage.selection import Selection

EXPIRY = "forget/keep"  # the order of `blocks.keep`, which each later one takes the place of


class Forget(Slice, frozen=True, omit_defaults=True):
    """The blocks to delete, and each input partition's end offset when that was asked.

    What is read below those offsets stays deleted. What is sent again later counts.
    """

    ends: dict[int, int] = {}  # noqa: RUF012
    offset: int = 0  # its own on the blocks topic, once it has been read from there
    placed_ms: int = 0  # and its record's time


def first_kept(calendar: Calendar, settings: BlockSettings, watermark_us: int | None) -> int | None:
    """The first interval that `blocks.keep` allows."""
    if watermark_us is None or settings.keep == "forever":
        return None
    return calendar.interval_at(max(watermark_us - duration_us(settings.keep), -(10**16)))


class Forgotten:
    """Applies orders, as they stand at each call, to records in the codes of some labels."""

    def __init__(
        self, orders: Mapping[str, Forget], settings: BlockSettings, labels: Labels
    ) -> None:
        self._orders, self._fields, self._labels = orders, settings.context, labels
        self._calendar = Calendar(settings)
        self._selections: dict[str, tuple[Forget, Selection]] = {}

    def among(self, records: Records, partition: int | None, placed_at: int | None = None) -> Flags:
        """`placed_at` is their offset on the blocks topic. An order took all that lay before it."""
        hidden = np.zeros(records.size, np.bool_)
        for name, order in list(self._orders.items()):
            earlier = records.facts[:, OFFSET] < order.ends.get(
                -1 if partition is None else partition, 0
            )
            earlier |= placed_at is not None and placed_at < order.offset
            if earlier.any():
                hidden |= earlier & self.selected(records, name, order)
        return hidden

    def selected(self, records: Records, name: str, order: Forget) -> Flags:
        if self._selections.get(name, (None,))[0] is not order:
            self._selections[name] = order, Selection(self._calendar, self._fields, order)
        selection = self._selections[name][1]
        intervals, places = np.unique(records.facts[:, INTERVAL], return_inverse=True)
        covered = np.array(list(map(selection.covers, intervals.tolist())), np.bool_)
        contexts = selection.matches(self._labels.contexts.labels)
        flags: Flags = covered[places] & contexts[records.facts[:, CONTEXT]]
        return flags

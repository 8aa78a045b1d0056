"""Merges what has been handed in for one interval."""

from collections.abc import Sequence

import numpy as np

from basketwatch.baskets.patterns import mine_blocks
from basketwatch.baskets.records import CONTEXT, FLAGS, KEY, TIME, VOID, Records
from basketwatch.baskets.segment import Segment


def merge_segments(interval: int, segments: Sequence[Segment], support: float) -> Segment:
    """Merge by identity, and mine every block that the merge may have changed.

    Of the voids, only those that have matched no sale remain.
    """
    records = Records.join([segment.records for segment in segments]).merged()
    known = {block: mined for segment in segments for block, mined in segment.mined.items()}
    if known:
        holders = np.bincount(
            np.concatenate([np.unique(each.records.facts[:, CONTEXT]) for each in segments])
        )
        known = {block: mined for block, mined in known.items() if holders[block[1]] == 1}

    voids = {(void.time_us, void.key): void for segment in segments for void in segment.voids}
    if voids:
        unmatched = records.facts[records.facts[:, FLAGS] == VOID][:, [TIME, KEY]].tolist()
        voids = {key: voids[key] for key in map(tuple, unmatched) if key in voids}
    return Segment(records, mine_blocks(records, support, [interval], known), list(voids.values()))

import json

import pytest

from basketwatch.log.entries import Progress
from basketwatch.pipeline.watermark import feed_watermark_us
from basketwatch.pipeline.windowing import Windowing
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.decoder import Decoder

SECOND = 10**6
START = 1_704_067_200
NOW = (START + 1_000_000) * SECOND


class Partition:
    """Hourly blocks, a minute of grace, idle after 30 s."""

    def __init__(self, store):
        self.decoder, self.offset = Decoder(store.settings), 0
        self.windowing = Windowing(store.settings, self.decoder, Progress(), 0)
        self.store = store

    def read(self, *seconds, now=NOW):
        values = [json.dumps({"time": START + s, "items": ["tea"]}).encode() for s in seconds]
        offsets = range(self.offset, self.offset + len(values))
        decoded = self.decoder.decode(Batch(Origin("p", {}), values, offsets), now)
        self.offset = offsets.stop
        self.windowing.add(decoded.segment, self.offset, now)
        return self.due(now, caught_up=True)

    def due(self, now, caught_up):
        return self.windowing.due(self.store.relation.snapshot, now, caught_up)


@pytest.fixture
def partition(new_store):
    return Partition(new_store(blocks={"interval": "1h"}))


def contents(hand_in):
    return sorted(hand_in.segment.segment.baskets["offset"].tolist())


def test_a_block_closes_after_its_grace_and_what_is_held_is_not_committed(partition):
    assert partition.read(10, 3659).segment is None
    hand_in = partition.read(*[20] * 100, 3660)
    assert contents(hand_in) == [0, *range(2, 102)]
    assert (hand_in.progress.resume_at, hand_in.progress.watermark_us) == (
        1,
        (START + 3600) * SECOND,
    )


def test_late_baskets_are_handed_in_at_once(partition):
    partition.read(10, 7300)
    assert contents(partition.read(*[20] * 100)) == list(range(2, 102))


def test_a_quiet_partition_hands_in_everything_but_one_with_a_backlog_is_not_idle(partition):
    partition.read(10)
    hand_in = partition.due(NOW + 30 * SECOND, caught_up=False)
    assert (contents(hand_in), hand_in.progress.resume_at) == ([0], 1)
    assert hand_in.progress.quiet_since_us is None
    assert partition.due(NOW + 31 * SECOND, caught_up=True).progress.quiet_since_us == NOW


def test_a_partitions_watermark_never_passes_the_clock(partition):
    assert partition.read(1_050_000).progress.watermark_us == NOW - 60 * SECOND


def test_a_leap_that_nothing_confirms_is_handed_in_and_then_counts_for_nothing(partition):
    day, now = 86_400, NOW + 99 * 86_400 * SECOND
    partition.store.add([{"time": START, "items": ["tea"]}])
    hand_in = partition.read(10, 40 * day, now=now)
    assert (contents(hand_in), hand_in.progress.latest_us) == ([0, 1], (START + 10) * SECOND)
    partition.due(now + 10 * SECOND, caught_up=True)
    partition.store.add([{"time": START + 20 * day, "items": ["tea"]}])
    later = partition.read(20 * day, now=now + 11 * SECOND)
    assert later.progress.latest_us == (START + 20 * day) * SECOND


ACTIVE = Progress(5, latest_us=500, watermark_us=490)
IDLE = Progress(5, latest_us=100, watermark_us=90, quiet_since_us=9000)


@pytest.mark.parametrize(
    ("marks", "ends", "expected"),
    [
        ({0: ACTIVE, 1: Progress(5, 300, 290)}, [5, 5], 290),
        ({0: ACTIVE}, [5, 0], 490),  # one that never had a record is ignored
        ({0: ACTIVE}, [5, 1], None),  # one that is yet to be read is waited for
        ({0: ACTIVE, 1: IDLE}, [5, 5], 490),
        ({0: ACTIVE, 1: IDLE}, [5, 6], 90),  # idle no longer
        ({0: IDLE, 1: Progress(5, 50, 40, 9900)}, [5, 5], 1090),
        ({0: Progress(5, 9999, 0, 0)}, [5], 9990),
        ({0: Progress(5, quiet_since_us=1), 1: IDLE}, [5, 5], 1090),  # it had only bad messages
    ],
)
def test_the_feeds_watermark(marks, ends, expected):
    assert feed_watermark_us(marks, dict(enumerate(ends)), grace_us=10, now_us=10_000) == expected

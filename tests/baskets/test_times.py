import random
from datetime import UTC, datetime, timedelta, timezone

from basketwatch.baskets.times import instant_us, regular_times_us


def test_a_regular_column_is_read_as_its_single_times_are():
    pick = random.Random(1).randrange
    start = datetime(1950, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(microseconds=pick(3 * 10**15)) for _ in range(500)]
    zoned = [m.astimezone(timezone(timedelta(minutes=pick(-700, 700)))) for m in moments]
    for column in ([m.isoformat() for m in zoned], [0, 10**11 - 1, 10**11, 1709546400123]):
        assert regular_times_us(column).tolist() == [instant_us(UTC, each) for each in column]
    for odd in ("2024-03-04T10:00", "1899-01-01T00:00Z", "so-on", 1709546400, None):
        assert regular_times_us(["2024-03-04T10:00Z", odd]) is None

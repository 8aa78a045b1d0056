import random
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest

from basketwatch.baskets.calendar import Calendar
from basketwatch.settings import BlockSettings


def time_us(text):
    return int(datetime.fromisoformat(text).timestamp()) * 10**6


@pytest.mark.parametrize(
    ("interval", "zone", "day_starts", "moment", "start", "end"),
    [
        ("1w", "UTC", "00:00", "03-10T23:59Z", "03-04T00:00Z", "03-11T00:00Z"),
        ("1mo", "UTC", "04:00", "03-01T03:59Z", "02-01T04:00Z", "03-01T04:00Z"),
        ("1h", "Asia/Kolkata", "00:00", "03-04T10:00Z", "03-04T15:00+05:30", "03-04T16:00+05:30"),
        ("1d", "Europe/Berlin", "00:00", "03-31T12:00Z", "03-31T00:00+01:00", "04-01T00:00+02:00"),
        ("1d", "Europe/Berlin", "02:30", "03-31T12:00Z", "03-31T03:00+02:00", "04-01T02:30+02:00"),
        ("1h", "Europe/Berlin", "00:00", "10-27T00:30Z", "10-27T02:00+02:00", "10-27T02:00+01:00"),
        ("6h", "Europe/Berlin", "00:00", "10-27T04:30Z", "10-27T00:00+02:00", "10-27T06:00+01:00"),
    ],
)  # fmt: skip
def test_intervals_follow_the_local_calendar(interval, zone, day_starts, moment, start, end):
    calendar = Calendar(BlockSettings(interval, timezone=zone, day_starts=day_starts))
    found = calendar.interval_at(time_us(f"2024-{moment}"))
    labels = [calendar.label(found + step) for step in (0, 1)]
    assert [label[5:16] + label[19:] for label in labels] == [start, end]


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"])
@pytest.mark.parametrize("interval", ["10s", "15m", "40m", "1h", "2h", "1d"])
def test_every_instant_is_in_one_interval_and_no_interval_crosses_a_day(zone, interval):
    calendar = Calendar(BlockSettings(interval, timezone=zone, day_starts="02:10"))
    rng = random.Random(0)
    changes = [time_us(f"2024-{day}T00:00Z") for day in ("04-06", "09-07", "10-05")]
    times = [rng.choice(changes) + rng.randrange(2 * 86_400 * 10**6) for _ in range(400)]
    for time, found in zip(times, calendar.intervals_at(np.array(times)).tolist(), strict=True):
        starts = [calendar.start_us(found + step) for step in range(-1, 3)]
        assert starts[1] <= time < starts[2]
        assert all(one <= other for one, other in pairwise(starts))
        day_start = calendar.day_start_us(calendar.day_of(found))
        assert calendar.start_us(calendar.interval_at(day_start)) == day_start <= starts[1]

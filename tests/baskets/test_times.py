import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from basketwatch.baskets.times import instant_us, regular_times_us


def test_a_regular_column_is_read_as_its_single_times_are():
    pick = random.Random(1).randrange
    start = datetime(1950, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(microseconds=pick(3 * 10**15)) for _ in range(500)]
    zoned = [m.astimezone(timezone(timedelta(minutes=pick(-700, 700)))) for m in moments]
    for column in ([m.isoformat() for m in zoned], [10**8, 10**11 - 1, 10**11, 1709546400123]):
        assert regular_times_us(column).tolist() == [instant_us(UTC, each) for each in column]
    for odd in ("2024-03-04T10:00", "1899-01-01T00:00Z", "so-on", 1709546400, None):
        assert regular_times_us(["2024-03-04T10:00Z", odd]) is None
    assert regular_times_us([1709546400, 20240304]) is None


NIGHT = {"timezone": "Europe/Berlin", "day_starts": "04:00"}


def sale(time, id_=1):
    return {"id": id_, "time": time, "items": ["tea"]}


@pytest.mark.parametrize("day_starts", ["00:00", "02:30", "04:00", "23:59"])
def test_a_date_is_that_business_day_however_it_is_spelled(new_store, day_starts):
    store = new_store(blocks=NIGHT | {"day_starts": day_starts})  # the clocks skip 02:30 that day
    dates = ["2024-03-31", "2024-03-31Z", "2024-W13-7", "20240331", 20240331, 20240331.0]
    assert store.add(map(sale, dates)).rejected == 0
    assert store.query().baskets == 1
    assert store.query({"from": "2024-03-31", "to": "2024-04-01"}).baskets == 1


def test_a_midnight_that_is_written_stays_in_the_day_before(new_store):
    store = new_store(blocks=NIGHT)
    times = ["2024-03-04T00:00", "2024-03-04 00", "20240304T00", "20240304 00:00"]
    store.add(sale(time, id_) for id_, time in enumerate(times))
    assert store.query({"from": "2024-03-03", "to": "2024-03-04"}).baskets == 4


@pytest.mark.parametrize(
    ("zone", "day"), [("Europe/Berlin", "2024-03-04"), ("America/Sao_Paulo", "2018-11-04")]
)
def test_where_days_start_at_midnight_a_date_is_the_same_sale_as_its_midnight(new_store, zone, day):
    store = new_store(blocks={"timezone": zone})
    store.add([sale(day), sale(f"{day}T00:00")])
    assert store.query().baskets == 1


@pytest.mark.parametrize(
    "time", [19786, "19786", 0, -1, 45355.5, 20241304, 20240304.5, 10**8 - 1, "19786 10:00:00"]
)
def test_any_other_small_number_is_rejected_with_what_to_change(new_store, time):
    intake = new_store().add([sale(time), sale(10**8)])
    assert (intake.accepted, intake.rejected) == (1, 1)
    assert "days since 1970, as Debezium sends" in intake.first_rejected["reason"]


def test_a_request_still_takes_any_epoch_number(new_store):
    store = new_store()
    store.add([sale("1970-01-01"), sale("1970-01-02")])
    assert store.query({"from": 0, "to": 86_400}).baskets == 1


def test_forgetting_a_day_takes_the_rejects_that_bear_its_date(new_store):
    store = new_store(blocks=NIGHT)
    store.add([sale("2024-03-04"), {"time": 20240304}, {"time": "2024-03-05"}])
    store.forget({"from": "2024-03-04", "to": "2024-03-05"})
    assert [each["source"]["line"] for each in store.emitted("rejected")] == [3]

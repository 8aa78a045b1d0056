"""A few baskets with the wrong year move no watermark."""

from datetime import date, timedelta

import pytest

from basketwatch.sources.python_objects import batches_of
from tests.samples import messages

SETTINGS = {"blocks": {"keep": "400d"}, "monitor": [{"name": "m", "window": "7d"}]}


def day_of(number):
    return str(date(2024, 1, 1) + timedelta(number))


def sales(days, a_day=300):
    return [each for day in days for each in messages(["ab"] * a_day, f"{day_of(day)}T12:00")]


def state(store):
    answer = store.query(kind="blocks")
    return answer.baskets, answer.ahead, answer.through[:10]


@pytest.mark.parametrize("by_load", [True, False])
@pytest.mark.parametrize("in_first", [True, False])
def test_a_basket_with_the_wrong_year_moves_nothing(new_store, by_load, in_first):
    store, typo = new_store(**SETTINGS), sales([640], 1) * 3  # and its retries
    calls = [sales(range(60)), sales(range(60, 90)), sales(range(90, 130))]
    calls[not in_first] += typo
    for call in calls:
        store.load(batches_of(iter(call))) if by_load else store.add(call)
    last = 130 if by_load else 129
    assert state(store) == (130 * 300 + 1, 1, day_of(last))
    assert [each["to"][:10] for each in store.emitted("windows")] == list(
        map(day_of, range(1, last + 1))
    )


@pytest.mark.parametrize(
    ("a_day", "later", "count", "moves"),
    [
        (300, 31, 2, False),
        (300, 31, 3, True),
        (300, 30, 1, True),
        (5, 99, 1, False),
        (5, 99, 2, True),
    ],
)
def test_a_hundredth_of_a_usual_day_confirms_a_leap(new_store, a_day, later, count, moves):
    store = new_store()
    store.add(sales(range(10), a_day))
    for basket in sales([9 + later], count):
        store.add([basket])
    assert state(store)[1:] == ((0, day_of(9 + later)) if moves else (count, day_of(9)))


def test_two_wrong_years_do_not_confirm_each_other(new_store):
    store = new_store()
    store.add(sales(range(10), 5) + sales([300, 700], 1))
    assert state(store) == (52, 2, day_of(9))


def test_a_wrong_date_moves_nothing_when_the_feed_has_come_near_it(new_store):
    store = new_store(blocks={"keep": "20d"})
    for feed in sales(range(10)) + sales([44], 1), sales(range(10, 16)):
        store.load(batches_of(iter(feed)))
    assert state(store)[::2] == (16 * 300 + 1, day_of(16))


def test_a_wrong_year_that_comes_first_of_all_has_nothing_refused_or_deleted(new_store):
    store = new_store(**SETTINGS)
    for feed in sales([640], 1), sales(range(5)), sales(range(5, 10)):
        assert store.add(feed).rejected == 0
    assert store.query().baskets == 3001

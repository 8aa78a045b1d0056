import asyncio
from contextlib import closing

import pytest

from basketwatch.answers.request import parse_request
from basketwatch.errors import TooManyRowsError
from basketwatch.query.queries import Queries
from basketwatch_stream import lanes
from basketwatch_stream.metrics import Metrics
from tests.samples import messages


@pytest.fixture
def lanes_of(new_store):
    def open_lanes(*baskets):
        store = new_store()
        store.add(messages(baskets, "2024-03-04"))
        return closing(lanes.Lanes(Queries(store.relation), Metrics(store.relation)))

    return open_lanes


async def count_rows(both, released=None, **request):
    async with both.answer(parse_request(request)) as (_, rows):
        if released:
            await released()
        return sum(1 for _ in rows)


@pytest.mark.parametrize(("limit", "size"), [("MAX_WAITING", 3), ("MAX_COSTLY", 2)])
def test_a_request_past_the_limit_is_refused_while_the_others_wait(
    limit, size, lanes_of, monkeypatch
):
    monkeypatch.setattr(lanes, limit, size)
    monkeypatch.setattr(lanes, "_QUICK_ROWS", 5)

    async def ask_four_times(both):
        released = asyncio.Event()
        async with both.answer(parse_request({"kind": "itemsets"})):
            asked = [
                asyncio.ensure_future(count_rows(both, released.wait, kind="itemsets"))
                for _ in "123"
            ]
            (first,), waiting = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
        released.set()
        assert isinstance(first.exception(), lanes.BusyError)
        assert await asyncio.gather(*waiting) == [2047, 2047]
        assert await count_rows(both, kind="itemsets") == 2047

    with lanes_of(range(11)) as both:
        asyncio.run(ask_four_times(both))


@pytest.mark.parametrize(("quick_rows", "at_once"), [(5000, 3), (5, 1)])
def test_few_large_answers_exist_at_once_and_small_ones_pass_them(
    quick_rows, at_once, lanes_of, monkeypatch
):
    monkeypatch.setattr(lanes, "_QUICK_ROWS", quick_rows)

    async def ask_twelve_times(both):
        released, held = asyncio.Event(), []

        async def read_slowly():
            held.append(True)
            await released.wait()

        asked = asyncio.gather(*(count_rows(both, read_slowly, kind="itemsets") for _ in range(12)))
        while len(held) < at_once:
            await asyncio.sleep(0.01)
        for _ in range(20):
            assert await count_rows(both, kind="maximal") == 1
        assert len(held) == at_once
        released.set()
        assert await asked == [2047] * 12

    with lanes_of(range(11)) as both:
        asyncio.run(ask_twelve_times(both))


@pytest.mark.parametrize("length", [17, 22, 40, 270])
@pytest.mark.parametrize(
    "request_", [{}, {"kind": "itemsets"}, {"kind": "compare", "baseline": {}}]
)
def test_one_long_basket_is_refused_without_top(request_, length, lanes_of):
    most = {"max_length": 3} if length == 270 else {}
    with lanes_of(range(length), *["ab"] * 29) as both, pytest.raises(TooManyRowsError):
        asyncio.run(count_rows(both, **request_, **most))


def test_the_limit_is_on_the_answer_and_not_on_its_search(lanes_of, monkeypatch):
    with lanes_of(range(20)) as both:
        assert asyncio.run(count_rows(both, antecedent=list(range(18)))) == 2 + 2
        monkeypatch.setattr(lanes, "_QUICK_ROWS", 100)
        monkeypatch.setattr(lanes, "MAX_UNASKED_ROWS", 20 * 19)
        assert asyncio.run(count_rows(both, max_length=3, prune=True)) == 20 * 19
        monkeypatch.setattr(lanes, "MAX_UNASKED_ROWS", 20 * 19 - 1)
        with pytest.raises(TooManyRowsError):
            asyncio.run(count_rows(both, max_length=3, prune=True))

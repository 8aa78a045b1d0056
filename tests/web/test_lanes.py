import asyncio
import threading
from contextlib import closing

import pytest

from basketwatch.answers.request import parse_request
from basketwatch.toarm.queries import Queries
from basketwatch_stream import lanes
from basketwatch_stream.metrics import Metrics
from tests.samples import messages


@pytest.mark.parametrize("limit", ["MAX_WAITING", "MAX_COSTLY"])
def test_a_request_past_the_limit_is_refused_while_the_others_wait(limit, new_store, monkeypatch):
    monkeypatch.setattr(lanes, limit, 2)
    monkeypatch.setattr(lanes, "_QUICK_ROWS", 5)
    store, released = new_store(), threading.Event()
    store.add(messages(["abcdef"], "2024-03-04"))
    costly = parse_request({"kind": "itemsets"})

    async def ask_thrice(both):
        asked = [
            asyncio.ensure_future(both.ask(costly, lambda _: released.wait(60))) for _ in "123"
        ]
        (first,), waiting = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
        released.set()
        assert isinstance(first.exception(), lanes.BusyError)
        assert await asyncio.gather(*waiting) == [True, True]
        assert await both.ask(costly, len) == 63

    with closing(lanes.Lanes(Queries(store.relation), Metrics(store.relation))) as both:
        asyncio.run(ask_thrice(both))

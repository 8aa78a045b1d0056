"""What `send` does before Kafka: the order and the pace of the messages."""

import json
import random
import tracemalloc
from itertools import count

from basketwatch.settings import Settings, resolve_settings
from basketwatch.sources.batch import Batch, Origin
from basketwatch_stream.kafka.producing import rounds
from basketwatch_stream.kafka.sorted_feed import Outgoing, sorted_feed

NOW_US = 2 * 10**15
ORIGIN = Origin("f", {"file": "f.jsonl"})


def batch(messages, first=1, **fields):
    values = [json.dumps(message).encode() for message in messages]
    return Batch(ORIGIN, values, range(first, first + len(values)), **fields)


def test_batches_in_any_order_go_out_by_time_with_the_bad_messages_first():
    times = random.Random(0).choices(range(10**9, 10**9 + 50), k=200)
    sales = [{"time": time, "store": time % 3, "items": ["a"]} for time in times]
    batches = [batch(sales[:90]), batch([{}, {}], 91, faults={1: "why"}), batch(sales[90:], 93)]
    with sorted_feed(batches, resolve_settings({"blocks": {"context": ["store"]}}), NOW_US) as feed:
        bad, *sound = feed.messages()
        assert [(each["reason"], each["source"]["line"]) for each in feed.unsent()] == [("why", 92)]
    assert (feed.size, feed.accepted, bad.value) == (201, 200, b"{}")
    assert feed.first_rejected["source"]["line"] == 91
    lines = [*range(1, 91), *range(93, 203)]
    expected = [sale | {"id": f"f:{line}"} for sale, line in zip(sales, lines, strict=True)]
    assert [json.loads(each.value) for each in sound] == sorted(expected, key=lambda s: s["time"])
    assert len({(each.key, each.hash) for each in sound}) == 3


def test_a_feed_is_not_held_in_memory():
    sales = [{"id": 1, "time": 10**9, "items": ["a"], "note": "x" * 10_000}] * 40
    with sorted_feed([batch(sales)], Settings(), NOW_US):  # loads the kernels
        tracemalloc.start()
    try:
        with sorted_feed((batch(sales) for _ in range(100)), Settings(), NOW_US) as feed:
            sent_bytes = sum(len(each.value) for each in feed.messages())
        assert tracemalloc.get_traced_memory()[1] < sent_bytes / 10
    finally:
        tracemalloc.stop()


def test_a_message_waits_until_its_scaled_time():
    messages = [Outgoing(time, 0, None, b"") for time in (None, 50e6, 50e6, 60e6, 80e6)]
    ticks = count()
    paced = rounds(messages[1:], speed=10, clock_s=lambda: next(ticks))
    assert [len(due) for due in paced] == [2, 1, 0, 1]
    assert list(rounds(messages, speed=float("inf"), clock_s=lambda: 0)) == [messages]

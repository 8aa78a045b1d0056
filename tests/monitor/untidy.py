"""A small chain's sales, in order and out of it, and what must be the same after both."""

from datetime import date, timedelta

import basketwatch as bw
from basketwatch.messages import standing
from tests.samples import messages

BLOCKS = {"context": ["store"]}
RULE = {"name": "w", "antecedent": ["a"], "consequent": ["b"], "confidence": 0.6}
MONITORS = [
    {"name": "chain", "window": "2d", "watch": [RULE]},
    {"name": "each", "window": "2d", "by": ["store"]},
]
SETTINGS = {"blocks": BLOCKS, "monitor": MONITORS}
TOPICS = ("windows", "alerts", "digests")


def day(number):
    return f"{date(2024, 1, 1) + timedelta(number)}"


def sales(store, days, share, size=100):
    """Each day, `size` baskets have a, and `share` of those have b too."""
    both = round(size * share)
    baskets = ["ab"] * both + ["a"] * (size - both) + ["c"] * (size // 2)
    return [m for n in days for m in messages(baskets, f"{day(n)}T12:00", store=store)]


def large(days):
    """Its shoppers give up b on day 11."""
    return [m for n in days for m in sales("large", [n], 0.9 if n < 11 else 0.3, 200)]


def small(days):
    return sales("small", days, 0.2)


def closing(number):
    """A basket with no items, which closes the days before this one."""
    return [{"id": "close", "time": f"{day(number)}T01:00", "store": "small", "items": []}]


def in_order(*feeds):
    return sorted((m for feed in feeds for m in feed), key=lambda each: each["time"])


def outcome(read):
    """The latest windows that have baskets, and the alerts and digests that stand, by id."""
    found = {topic: standing(read(topic)) for topic in TOPICS}
    ends = {w["monitor"]: w["to"] for w in sorted(found["windows"], key=lambda w: w["to"])}
    found["windows"] = [
        each for each in found["windows"] if each["to"] == ends[each["monitor"]] and each["baskets"]
    ]
    return {
        topic: {each["id"]: each | {"revision": None} for each in some}
        for topic, some in found.items()
    }


def orderly(folder, feed, settings=SETTINGS):
    with bw.open(folder, settings) as store:
        store.add(feed)
        assert not any(each["revision"] for topic in TOPICS for each in store.emitted(topic))
        return outcome(store.emitted)


def withdrawn(alerts):
    return [each for each in alerts if each.get("withdrawn")]


# Each is the calls in which the same sales arrive. The last day that closes is 13.
ORDERLY = in_order(large(range(14)), small(range(14)), closing(14))
ARRIVALS = {
    "history after the live feed": [
        in_order(large([12, 13]), small([12, 13]), closing(14)),
        in_order(large(range(12)), small(range(12))),
    ],
    "one store after another": [
        small(range(14)) + closing(14),
        large(range(7)),
        large(range(7, 14)),
    ],
    "a large store is offline": [
        in_order(large(range(8)), small(range(10)), closing(10)),
        large([8, 9]),
        in_order(large(range(10, 14)), small(range(10, 14)), closing(14)),
    ],
}

"""A seeded feed, a day at a time, and what it must add up to."""

import json
from collections import Counter
from datetime import date, datetime, timedelta

from tests import oracle

STORES, KIOSK = "123456", "kiosk"
HABIT_DAYS = 3  # then a comes with b, or no longer does, which is worth an alert


def start_of(day):
    return f"{date(2020, 1, 1) + timedelta(day)}T00:00:00Z"


class Sales:
    def __init__(self, rng, a_day, own_times=False):
        """With own_times=True, some voids and edits are stamped later than their sales."""
        self._rng, self._a_day, self._own_times = rng, a_day, own_times
        self.kiosk = []  # the messages of a store that is in no other total
        self.days = []  # each one's messages, as key and value
        self.blocks = Counter()  # by store and start
        self.itemsets = []  # each day's counts

    def next_day(self):
        """Sales with edits, voids and split baskets, a message to reject, and a stray void."""
        rng, day = self._rng, len(self.days)
        seconds = sorted(rng.randrange(8 * 3600, 20 * 3600) for _ in range(self._a_day))
        feed = []
        for number, second in enumerate(seconds):
            time = (
                f"{start_of(day)[:11]}{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
            )
            sale = {"id": f"{day}-{number}", "time": time, "store": rng.choice(STORES)}
            feed.append({**sale, "items": self._basket(day)})
            if rng.random() < 0.03:
                change = rng.choice([{"version": 1}, {"void": True}, {}])
                feed.append({**sale, "items": self._basket(day), **change})

        purchases = oracle.purchases(feed)
        self.blocks.update((store, start_of(day)) for store, _, _ in purchases)
        counts = Counter()
        for basket, count in Counter(frozenset(items) for *_, items in purchases).items():
            counts.update(dict.fromkeys(oracle.subsets(basket), count))
        self.itemsets.append(counts)
        if self._own_times:
            feed = [*map(self._keyed_in_later, feed), *self._at_the_kiosk(day)]
        feed.append({**sale, "id": f"stray {day}", "void": True})
        feed.append({"id": f"bad {day}", "time": "soon", "store": "1", "items": ["a"]})
        self.days.append([(each["store"].encode(), json.dumps(each).encode()) for each in feed])
        return self.days[-1]

    def counts(self, first, end):
        return sum(self.itemsets[max(0, first) : end], Counter())

    def baskets(self, first, end):
        days = range(max(0, first), end)
        return sum(self.blocks[store, start_of(day)] for store in STORES for day in days)

    def _keyed_in_later(self, message):
        if not (message.keys() & {"version", "void"}) or self._rng.random() < 0.3:
            return message
        later = {"time": message["time"][:11] + "21:00:00Z"}
        return message | later | ({"items": []} if "void" in message else {})

    def _at_the_kiosk(self, day):
        """Its numbers come round, and its voids come days later, so that some are ambiguous."""
        noon = int(datetime.fromisoformat(start_of(day)).timestamp()) + 12 * 3600
        changes = [{"items": self._basket(day)} for _ in range(3)] + [{"void": True}] * 2
        new = [
            {"id": day // 8 * 100 + self._rng.randrange(20), "store": KIOSK, "time": noon + n}
            | each
            for n, each in enumerate(changes)
        ]
        self.kiosk += new
        return new

    def _basket(self, day):
        rng = self._rng
        items = [item for item in "acdef" if rng.random() < 0.4]
        with_a = 0.9 if day // HABIT_DAYS % 2 else 0.1
        if rng.random() < (with_a if "a" in items else 0.3):
            items.append("b")
        return items or ["g"]

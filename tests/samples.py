"""Seeded random baskets and requests."""

import json
import random
import re
from datetime import UTC, datetime, timedelta
from itertools import permutations
from pathlib import Path

from tests.oracle import WEEKDAYS

ITEMS = "abcdefghi"


def random_baskets(rng, size, empty_allowed=False):
    """Baskets around a few themes, so that there are long, tied and perfectly implied itemsets."""
    items = ITEMS[: rng.randint(2, len(ITEMS))]
    themes = [rng.sample(items, rng.randint(1, min(6, len(items)))) for _ in range(3)]
    kept, noise = rng.choice([0.5, 0.8, 1.0]), rng.choice([0.0, 0.1, 0.3])
    baskets = []
    for _ in range(size):
        basket = {item for item in rng.choice(themes) if rng.random() < kept}
        basket |= {item for item in items if rng.random() < noise}
        baskets.append(sorted(basket) or ([] if empty_allowed else [rng.choice(items)]))
    return baskets


def random_request(rng):
    request = {"kind": rng.choice(["rules", "itemsets", "closed", "maximal"])}
    if rng.random() < 0.25:
        request["min_count"] = rng.choice([1, 1, 2, 3, 20])
    else:
        request["support"] = rng.choice([0.01, 0.05, 0.07, 0.1, 0.2, 0.28, 0.5, 1])
    if rng.random() < 0.3:
        request["max_length"] = rng.randint(1, 4)
    lists = ["contains"]
    if request["kind"] == "rules":
        lists += ["antecedent", "consequent"]
        request["confidence"] = rng.choice([0, 0.3, 0.5, 0.6, 1 / 3, 2 / 3, 1])
        request["max_consequent"] = rng.choice([1, 1, 2, 9])
        request["prune"] = rng.random() < 0.3
    for name in lists:
        if rng.random() < 0.2:
            request[name] = rng.sample(ITEMS[:5], rng.randint(1, 2))
    return request


def messages(baskets, time, first_id=0, **context):
    return [
        {"id": first_id + number, "time": time, "items": list(basket), **context}
        for number, basket in enumerate(baskets)
    ]


def random_feed(rng, days=70, sizes=(0, 0, 3, 10, 120)):
    """Sales of three stores from 2024-01-20 on, with retries, split baskets, edits and voids."""
    feed = []
    pool = random_baskets(rng, 300)
    for day in rng.sample(range(days), min(days, 9)):
        for store in "123":
            for _ in range(rng.choice(sizes)):
                time = datetime(2024, 1, 20, tzinfo=UTC) + timedelta(day, rng.randrange(86_400))
                sale = {"id": rng.randrange(10**6), "time": time.isoformat(), "store": store}
                feed.append({**sale, "items": rng.choice(pool)})
    for sale in rng.sample(feed, len(feed) // 10):
        change = rng.choice([{}, {"items": rng.choice(pool)}, {"items": []}, {"void": True}])
        feed.append({**sale, **change, "version": rng.choice([0, 0, 1, 2])})
    rng.shuffle(feed)
    return feed


def known_feeds():
    """Small feeds with their right answers. A message that is a string is sent as it is."""
    lines = Path(__file__).with_name("feeds.jsonl").read_text().splitlines()
    return {case["name"]: case for case in map(json.loads, lines)}


def blocks(page, language):
    """A page's examples in one language."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def arrival_orders(feed):
    """Every order of a short feed, and a few of a longer one."""
    if len(feed) <= 4:
        return list(map(list, permutations(feed)))
    rng = random.Random(0)
    return [feed, feed[::-1], *(rng.sample(feed, len(feed)) for _ in range(10))]


def tagged_orders(case):
    """A known feed in each order, told apart by the field `feed`."""
    orders = {
        f"{case['name']}/{n}": each for n, each in enumerate(arrival_orders(case["messages"]))
    }
    return {tag: [_tagged(message, tag) for message in feed] for tag, feed in orders.items()}


def _tagged(message, tag):
    if isinstance(message, str):
        return message.replace('{"id"', f'{{"feed": "{tag}", "id"')
    return {**message, "feed": tag}


def with_tag(blocks):
    return {**blocks, "context": ["feed", *blocks.get("context", [])]}


def random_slice(rng):
    where, period = {}, {}
    if rng.random() < 0.3:
        where["store"] = rng.sample("1234", rng.randint(1, 3))
    if rng.random() < 0.15:
        where["weekday"] = rng.sample(WEEKDAYS, 4)
    if rng.random() < 0.15:
        where["month"] = rng.sample([1, 2, 3], 2)
    if rng.random() < 0.3:
        period["from"] = rng.choice(["2024", "2024-02", "2024-02-10"])
    if rng.random() < 0.3:
        period["to"] = rng.choice(["2024-03", "2024-03-12", "2025"])
    return {"where": where, **period}


SECRETIVE = {
    "blocks": {"context": ["store"]},
    "monitor": [{"name": "all", "window": "2d"}, {"name": "each", "window": "2d", "by": ["store"]}],
}


def secretive_feed():
    """Two stores whose habits change on 7 March. All that is the one's own is called secret."""
    feed = []
    for day in range(1, 11):
        for store, (one, other) in {"open": "ab", "secret": ("secret x", "secret y")}.items():
            baskets = [[one, other]] * (90 if day < 7 else 10) + [[one]] * (10 if day < 7 else 90)
            feed += messages(baskets, f"2024-03-{day:02}T12:00", store=store)
    return feed + [{"time": "soon", "store": each, "items": ["a"]} for each in ("open", "secret")]

"""Feeds with voids and edits at their own times, and what the docs say that they come to.

The reading is brute force, and shares no code with the engine. Times are epoch seconds, in UTC.
"""

import math
from collections import defaultdict

DAY = 86_400
START = 1_704_067_200  # 2024


def amended_feed(rng, *, lines=False, size=120, days=50):
    """Few receipt numbers, so that they come round and every kind of link is drawn."""

    def basket():
        return rng.sample("abcde", 1 if lines else rng.randint(1, 3))

    feed = []
    for _ in range(size):
        time = START + rng.randrange(days) * DAY + rng.randrange(24) * 3600
        sale = {"id": rng.randrange(size // 3), "store": rng.choice("12"), "time": time}
        sale |= rng.choice([{}, {"version": 1}, {"version": 1}, {"version": 5000}])
        feed += [
            {**sale, "items": basket(), **({"line": line} if lines else {})}
            for line in range(rng.randint(1, 3) if lines else 1)
        ]
    for sale in rng.sample(feed, size * 2 // 3) + rng.sample(feed, size // 3):
        later = rng.choice([0, 60, 3600, 5 * 3600, DAY, 3 * DAY, 30 * DAY, 31 * DAY])
        change = {key: sale[key] for key in ("id", "store")} | {"time": sale["time"] + later}
        change |= rng.choice([{}, {}, *({"version": n} for n in (1, 2, 3, 999, 1000))])
        change |= {"line": rng.choice([0, 1, 7, None])} if lines else {}
        listed = rng.choice([[], [], sale["items"], basket()])
        feed.append(change | rng.choice([{"items": basket()}, {"void": True, "items": listed}]))
    return feed


def outcome(feed, unique_ids=False, within=30 * DAY):
    """The baskets as (store, time, items), the number of links, and the unmatched voids."""
    families = defaultdict(lambda: defaultdict(list))
    for message in feed:
        families[message["store"], message["id"]][message["time"]].append(message)
    baskets, links, unmatched = [], 0, set()
    for (store, id_), instants in families.items():
        sale_of = (_by_id if unique_ids else _by_day)(dict(sorted(instants.items())), within)
        links += sum(time != sale for time, sale in sale_of.items())
        for time in instants.keys() - sale_of.keys():
            if any(each.get("line") is None for each in instants[time]):
                unmatched.add((store, id_, time))
        for sale in set(sale_of.values()):
            messages = [
                each
                if _sales(instants[time]) or "version" in each
                else {**each, "version": math.inf}
                for time in sale_of
                if sale_of[time] == sale
                for each in instants[time]
            ]
            baskets += [(store, sale, items)] if (items := _items(messages)) else []
    return baskets, links, unmatched


def _sales(messages):
    return [each for each in messages if not each.get("void")]


def _lowest(messages):
    return min(each.get("version", 0) for each in _sales(messages))


def _items(messages):
    items = set()
    for line in {each.get("line") for each in messages}:
        own = [each for each in messages if each.get("line") == line]
        top = max(each.get("version", 0) for each in own)
        winners = [each for each in own if each.get("version", 0) == top]
        if _sales(winners) == winners:
            items.update(item for each in winners for item in each["items"])
        elif line is None:
            return set()
    return items


def _by_day(instants, within):
    sale_of = {}
    for time, messages in instants.items():
        if _sales(messages):
            today = [sale for sale in sale_of.values() if sale // DAY == time // DAY and within]
            is_edit = today and _lowest(instants[max(today)]) < _lowest(messages) < 1000
            sale_of[time] = max(today) if is_edit else time
    voids = {}
    for time in instants.keys() - sale_of.keys() if within else ():
        earlier = sorted({sale for sale in sale_of.values() if sale < time})
        today = [sale for sale in earlier if sale // DAY == time // DAY]
        found = today[-1:] or [sale for sale in earlier if time - sale <= within]
        if len(found) == 1:
            had = [_items(instants[at]) for at in sale_of if sale_of[at] == found[0]]
            whole = [each for each in instants[time] if each.get("line") is None]
            listed = {item for each in whole for item in each.get("items", ())}
            if not (listed and any(had)) or listed in had:
                voids[time] = found[0]
    return sale_of | voids


def _by_id(instants, within):
    sales = []
    for time, messages in instants.items():
        if _sales(messages) and not (sales and time - sales[-1] <= within):
            sales.append(time)
    near = {time: [sale for sale in sales if abs(time - sale) <= within] for time in instants}
    return {time: some[0] for time, some in near.items() if some}

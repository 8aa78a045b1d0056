"""False alerts on the Complete Journey shuffled in time, and how soon planted changes are found."""

import random
import tempfile
from collections import Counter
from datetime import date, timedelta
from statistics import fmean

import basketwatch as bw
from basketwatch_stream.demo.journey import SETTINGS
from tests.benchmarks.datasets import journey
from tests.benchmarks.measure import heading, row

SHUFFLES = 10
PLANTS = 10
PLANTED_SHARE = 0.3  # of the baskets that hold a rule's left and lack its right
MONITORS = {"28 days against 28": {}, "7 days against 28": {"recent": "7d"}}


def run(_folder):
    columns = ("Threshold crossings", "Alerts", "Shuffled: mean", "Most", "Plants found", "After")
    heading("Alerts in a year", "Level and monitor", *columns)
    for level in ("product_category", "product_type"):
        messages = journey(level)
        for name, monitor in list(MONITORS.items())[: 2 if level == "product_category" else 1]:
            sent, crossings = _replay(messages, monitor)
            shuffles = range(1 if monitor else SHUFFLES)
            false = [len(_replay(_shuffled(messages, seed), monitor)[0]) for seed in shuffles]
            delays = _find_plants(_shuffled(messages, SHUFFLES), monitor)
            found = f"{len(delays)} of {PLANTS}", f"{min(delays)}–{max(delays)} days"
            row(
                f"{level}, {name}",
                f"{crossings:,}",
                len(sent),
                f"{fmean(false):.1f}",
                max(false),
                *found,
            )


def _replay(messages, monitor):
    config, alerts, crossings = {"blocks": {**SETTINGS["blocks"], "context": []}}, [], 0
    with tempfile.TemporaryDirectory() as folder, bw.open(folder, config) as store:
        store.add(messages)
        for topic, message in store.backtest({"top": 1, "digest": False, **monitor}):
            if topic == "alerts":
                alerts.append(message)
            else:
                crossings += message["entered_total"] + message["left_total"]
    return alerts, crossings


def _shuffled(messages, seed):
    baskets = random.Random(seed).sample([message["items"] for message in messages], len(messages))
    return [{**message, "items": items} for message, items in zip(messages, baskets, strict=True)]


def _find_plants(messages, monitor):
    """From a day on, a common item brings another more often. Returns the days until each alert."""
    rng, counts = random.Random(0), Counter(item for each in messages for item in each["items"])
    items = rng.sample([item for item, _ in counts.most_common(40)], 2 * PLANTS)
    starts = {
        (left, right): date(2017, 3, 1) + timedelta(rng.randrange(240))
        for left, right in zip(items[::2], items[1::2], strict=True)
    }
    for (left, right), start in starts.items():
        for message in messages:
            if (
                message["time"] >= f"{start}"
                and left in message["items"]
                and rng.random() < PLANTED_SHARE
            ):
                message["items"] = [*message["items"], right]
    delays = {}
    for alert in _replay(messages, monitor)[0]:
        rule = (*alert["antecedent"], *alert["consequent"])
        if rule in starts and alert["change"] == "stronger" and alert["at"] > f"{starts[rule]}":
            delays.setdefault(rule, (date.fromisoformat(alert["at"][:10]) - starts[rule]).days)
    return list(delays.values())

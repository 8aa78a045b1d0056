"""Queries against pyfim mining the matched baskets, which it is handed in memory."""

import tempfile
from datetime import datetime
from statistics import fmean
from zoneinfo import ZoneInfo

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from basketwatch_stream.demo.journey import SETTINGS
from tests.benchmarks.datasets import daily_messages, day, journey
from tests.benchmarks.measure import best, check_same, heading, ms, pyfim, row, summary


def run(_folder):
    heading("Queries", "Case", "basketwatch", "pyfim", "Ratio", "Ratio to `mine`")
    _large_blocks()
    _thin_blocks()


def _large_blocks():
    generator = QuestGenerator(Quest(pattern_size=6, patterns=500, seed=2))
    blocks = [generator.baskets(50_000).to_lists() for _ in range(20)]

    def case(first, end, support):
        baskets = [basket for block in blocks[first:end] for basket in block]
        return {"from": day(first), "to": day(end), "support": support}, baskets

    with tempfile.TemporaryDirectory() as folder, bw.open(folder) as store:
        store.add(daily_messages(blocks))
        ranges = [(0, 20), (1, 20), (0, 19), (2, 20)]
        for name, supports in [
            ("1 million baskets in 20 blocks, at 1–2%", (0.01, 0.013, 0.016, 0.02)),
            ("The same, below the initial 1%", (0.002, 0.003, 0.005, 0.008)),
        ]:
            _compare(name, store, [case(*r, s) for r, s in zip(ranges, supports, strict=True)])


def _thin_blocks():
    messages, zone = journey(), ZoneInfo(SETTINGS["blocks"]["timezone"])
    days = [f"{datetime.fromisoformat(m['time']).astimezone(zone):%F}" for m in messages]
    stores = sorted({message["store"] for message in messages})
    periods = [
        ("2017-01-01", "2018-01-01", 0.01),
        ("2017-04-01", "2017-10-01", 0.015),
        ("2017-02-14", "2017-11-20", 0.012),
        ("2017-03-01", "2018-01-01", 0.02),
    ]

    def case(first, end, support, chosen=None):
        baskets = [
            message["items"]
            for message, date in zip(messages, days, strict=True)
            if first <= date < end and (chosen is None or message["store"] in chosen)
        ]
        where = {"store": sorted(chosen)} if chosen else {}
        return {"from": first, "to": end, "support": support, "where": where}, baskets

    with (
        tempfile.TemporaryDirectory() as folder,
        bw.open(folder, {"blocks": SETTINGS["blocks"]}) as store,
    ):
        store.add(messages)
        name = "Complete Journey by store and day"
        _compare(f"{name}, the chain for 6–12 months", store, [case(*p) for p in periods])
        thirds = [case(*period, set(stores[n % 3 :: 3])) for n, period in enumerate(periods)]
        _compare(f"{name}, a third of the stores", store, thirds)
        below = [case(first, end, support / 4) for first, end, support in periods]
        _compare(f"{name}, below the initial 1%", store, below)


def _compare(name, store, cases):
    """No answer is remembered between runs; roll-ups and bitmaps are."""
    timings = []
    for request, baskets in cases:
        own_s, result = best(store.query, request, kind="itemsets", runs=5)
        peer_s, peer_rows = pyfim(baskets, result.min_count)
        check_same(result, peer_rows)
        mine_s, _ = best(bw.mine, bw.Baskets(baskets), kind="itemsets", support=request["support"])
        timings.append((own_s, peer_s, mine_s))
    own, peer, _ = zip(*timings, strict=True)
    ratios = (summary([each[other] / each[0] for each in timings]) for other in (1, 2))
    row(name, ms(fmean(own)), ms(fmean(peer)), *ratios)

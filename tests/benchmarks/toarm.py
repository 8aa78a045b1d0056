"""The TOARM paper's experiment on its groups 1–4. Draws toarm.png in the working folder."""

import tempfile
from contextlib import contextmanager

import fim
from matplotlib.figure import Figure

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from tests.benchmarks.datasets import daily_messages, day
from tests.benchmarks.measure import best, check_same, heading, ms, pyfim, row, times

INITIAL_SUPPORT = 0.02
SUPPORTS = (0.022, 0.03, 0.04)
BLOCK_COUNTS = (5, 10, 20, 40)
# The paper's Table 4: baskets in a block, and each block's T, I, L and N.
GROUPS = {
    1: (10_000, [Quest(10, 8, 200 + 5 * n, 100) for n in range(10)]),
    2: (10_000, [Quest(10, 8, 200, 100 + 5 * n) for n in range(10)]),
    3: (100_000, [Quest(20, 8, 400 + 10 * n, 200) for n in range(10)]),
    4: (500_000, [Quest(10, 8, 400 + 40 * n, 200) for n in range(5)]),
}
LINES = ("basketwatch", "pyfim's Apriori", "pyfim's fastest")
COLUMNS = ("Itemsets", "Candidates", "Phase 3", "`toarm`", "`auto`", "Apriori", "Fastest", "Ratio")


def run(_folder):
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    *panels, growth, counts = figure.subplots(2, 3).flat
    heading("The TOARM paper's experiment", "Group", "Support", *COLUMNS)
    percentages = [100 * support for support in SUPPORTS]
    for panel, (group, (size, quests)) in zip(panels, GROUPS.items(), strict=True):
        with _stored(size, quests) as (store, blocks):
            found = [_measure(store, blocks, s, group, f"{100 * s:g}%") for s in SUPPORTS]
        title = f"Group {group}: {len(quests)} blocks of {size:,}"
        _draw_times(panel, title, "support, %", percentages, found)
        for field, style in (("candidates", "o-"), ("rescanned", "s--")):
            values, label = [plan[field] for _, plan in found], f"group {group}"
            counts.plot(
                percentages,
                values,
                style,
                color=f"C{group + 3}",
                label=label if style == "o-" else None,
            )
    counts.set(title="Candidates (solid) and phase 3 (dashed)", xlabel="support, %", yscale="log")
    counts.legend()

    size, quests = GROUPS[1]
    with _stored(size, [Quest(10, 8, 200 + n, 100) for n in range(40)]) as (store, blocks):
        found = [
            _measure(store, blocks[:n], SUPPORTS[0], f"1, {n} blocks", "2.2%") for n in BLOCK_COUNTS
        ]
    _draw_times(growth, "Group 1 at 2.2%, growing", "blocks", BLOCK_COUNTS, found)
    figure.savefig("toarm.png", dpi=80)


@contextmanager
def _stored(size, quests):
    blocks = [QuestGenerator(quest).baskets(size).to_lists() for quest in quests]
    config = {"blocks": {"support": INITIAL_SUPPORT}}
    with tempfile.TemporaryDirectory() as folder, bw.open(folder, config) as store:
        store.add(daily_messages(blocks))
        yield store, blocks


def _measure(store, blocks, support, *names):
    request = {"kind": "itemsets", "support": support, "to": day(len(blocks)), "explain": True}
    toarm_s, result = best(store.query, request, strategy="toarm", runs=5)
    auto_s, _ = best(store.query, request, runs=5)
    baskets = [basket for block in blocks for basket in block]
    runs = 1 if len(baskets) > 500_000 else 2
    apriori_s, peer_rows = pyfim(baskets, result.min_count, runs=runs, algorithms=[fim.apriori])
    check_same(result, peer_rows)
    fastest_s = min(apriori_s, pyfim(baskets, result.min_count, runs=runs)[0])
    if result.plan["strategy"] != "toarm":
        raise SystemExit(f"TOARM did not run: {result.plan['reason']}")
    counts = (f"{n:,}" for n in (len(result), result.plan["candidates"], result.plan["rescanned"]))
    row(
        *names,
        *counts,
        *map(ms, (toarm_s, auto_s, apriori_s, fastest_s)),
        times(fastest_s / auto_s),
    )
    return (auto_s, apriori_s, fastest_s), result.plan


def _draw_times(panel, title, across, places, found):
    for line, name in enumerate(LINES):
        panel.plot(places, [1000 * seconds[line] for seconds, _ in found], "o-", label=name)
    panel.set(title=title, xlabel=across, ylabel="ms", yscale="log")
    panel.legend()

"""One slide of a window against pyfim mining the window's maximal itemsets anew."""

from itertools import groupby
from statistics import fmean

import numpy as np

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from tests.benchmarks.datasets import journey
from tests.benchmarks.measure import check_same, heading, ms, pyfim, row, timed, times

TIMED_SLIDES = 30
# The SWMax paper's Table 3: the baskets in a window, and how they are made.
PAPER_CASES = [
    (5_000, Quest(10, 6, max_size=15, max_pattern_size=10)),
    (10_000, Quest(10, 5, max_size=15, max_pattern_size=10)),
    (10_000, Quest(10, 5, correlation=0.25, max_size=15, max_pattern_size=10)),
    (20_000, Quest(5, 2, max_size=10, max_pattern_size=4)),
    (50_000, Quest(5, 2, max_size=10, max_pattern_size=4)),
]


def run(_folder):
    heading("Slides", "Window", "Support", "Method", "basketwatch", "pyfim", "Ratio")
    drifting = _drifting(500 + TIMED_SLIDES)
    for support in (0.005, 0.01):
        short_s = _compare("50 drifting panes of 20,000 baskets", drifting[-80:], 50, support)
        long_s, window, _ = _slide(drifting, 500, support)
        ratio = f"{long_s / short_s:.2f} of the time for 50"
        row("500 of those panes", f"{support * 100:g}%", window.method, ms(long_s), "", ratio)

    days = groupby(journey(), lambda message: message["time"][:10])
    daily = [bw.Baskets(message["items"] for message in messages) for _, messages in days]
    _compare("28 days of the Complete Journey", daily[: 28 + TIMED_SLIDES], 28, 0.01)
    for case, (size, quest) in enumerate(PAPER_CASES, 1):
        generator = QuestGenerator(quest)
        panes = [_pane(generator, size // 10) for _ in range(10 + TIMED_SLIDES)]
        _compare(f"The paper's case {case}: 10 panes of {size // 10:,}", panes, 10, 0.005)


def _drifting(panes):
    """Each pattern's weight wanders by 5% a pane, and is drawn back toward where it began."""
    generator, random = QuestGenerator(Quest(seed=3)), np.random.default_rng(3)
    usual, drift, made = generator.weights, np.zeros(generator.weights.size), []
    for _ in range(panes):
        drift = 0.99 * drift + random.normal(0, 0.05, drift.size)
        generator.weights = usual * np.exp(drift)
        made.append(_pane(generator, 20_000))
    return made


def _pane(generator, size):
    return bw.Baskets.from_codes(generator.baskets(size), range(1000))


def _slide(panes, length, support):
    """The mean time of the last slides."""
    window = bw.SlidingWindow(length, support)
    for pane in panes[:-TIMED_SLIDES]:
        window.slide(pane)
    timings = [timed(window.slide, pane) for pane in panes[-TIMED_SLIDES:]]
    return fmean(seconds for seconds, _ in timings), window, timings[-1][1]


def _compare(name, panes, length, support):
    own_s, window, result = min(
        (_slide(panes, length, support) for _ in range(2)), key=lambda r: r[0]
    )
    baskets = [
        [pane.labels[code] for code in basket]
        for pane in panes[-length:]
        for basket in pane.rows.to_lists()
    ]
    peer_s, peer_rows = pyfim(baskets, result.min_count, "m")
    check_same(result, peer_rows)
    row(name, f"{support * 100:g}%", window.method, ms(own_s), ms(peer_s), times(peer_s / own_s))
    return own_s

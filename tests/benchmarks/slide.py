"""One slide of a window against pyfim mining the window's maximal itemsets anew."""

from itertools import groupby
from statistics import median

import numpy as np

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from tests.benchmarks.datasets import journey
from tests.benchmarks.measure import check_same, heading, ms, pyfim, row, timed, times

TIMED_SLIDES = 15


def run(_folder):
    heading("Slides", "Window", "Support", "Method", "basketwatch", "pyfim", "Ratio")
    generator, random = QuestGenerator(Quest(seed=3)), np.random.default_rng(3)
    drifting = []
    for _ in range(50 + TIMED_SLIDES):
        generator.weights *= random.lognormal(0, 0.05, generator.weights.size)
        drifting.append(generator.baskets(20_000).to_lists())
    for support in (0.005, 0.01):
        _compare("50 drifting panes of 20,000 baskets", drifting, 50, support)
    days = groupby(journey(), lambda message: message["time"][:10])
    daily = [[message["items"] for message in messages] for _, messages in days]
    _compare("28 days of the Complete Journey", daily[: 56 + TIMED_SLIDES], 28, 0.01)


def _compare(name, panes, length, support):
    window, timings = bw.SlidingWindow(length, support), []
    for pane in panes:
        own_s, result = timed(window.slide, pane)
        timings.append(own_s)
    baskets = [basket for pane in panes[-length:] for basket in pane]
    peer_s, peer_rows = pyfim(baskets, result.min_count, "m")
    check_same(result, peer_rows)
    own_s = median(timings[-TIMED_SLIDES:])
    row(name, f"{support * 100:g}%", window.method, ms(own_s), ms(peer_s), times(peer_s / own_s))

"""Each feature through each interface, on a small input and on one ten times the size."""

import tempfile
from pathlib import Path

from tests.benchmarks import features_asking, features_starting, features_upkeep
from tests.benchmarks.features_chain import STORES, open_chain
from tests.benchmarks.measure import heading, ms, row, times
from tests.processes import real_broker

SIZES = (100_000, 1_000_000)


def run(_folder):
    timings = []
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as broker:
        for size in SIZES:
            with open_chain(broker, Path(scratch) / str(size), size) as chain:
                asked = dict(features_asking.timings(chain))
                if size == max(SIZES):
                    waits = list(features_starting.waits(chain))
                timings.append(asked | dict(features_upkeep.timings(chain)))

    columns = [f"{size:,} baskets" for size in SIZES]
    heading(f"Features, on {STORES} stores", "Job", "Through", *columns, "Growth", "Rows")
    for case in timings[0]:
        (small_s, small_rows), (large_s, large_rows) = (each[case] for each in timings)
        rows = f"{small_rows:,} and {large_rows:,}"
        row(*case, ms(small_s), ms(large_s), times(large_s / small_s), rows)

    heading(f"Waits, on {max(SIZES):,} baskets", "For", "Time", "Target")
    for name, seconds, target_s in waits:
        row(name, ms(seconds), f"under {target_s * 1000:,.0f} ms")

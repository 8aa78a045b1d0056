"""`mine` against the faster of pyfim's eclat and fpgrowth."""

import basketwatch as bw
from tests.benchmarks.datasets import basket_sets
from tests.benchmarks.measure import best, check_same, heading, ms, pyfim, row, summary, times

KINDS = {"itemsets": "s", "closed": "c", "maximal": "m"}


def run(folder):
    bw.mine([[1, 2]])
    columns = ("`mine(Baskets)`", "from lists", "closed", "maximal", "rules")
    heading("Mining", "Baskets", "Support", "Itemsets", "pyfim", *columns)
    ratios = []
    for name, lists, supports in basket_sets(folder):
        for support in supports:
            found, peer_s, case = _compare(lists, support)
            ratios.append(case)
            row(name, f"{support * 100:g}%", f"{found:,}", ms(peer_s), *map(times, case))
    row("**Geometric mean**", "", "", "", *map(summary, zip(*ratios, strict=True)))


def _compare(lists, support):
    """Only the first ratio is for encoded baskets; the rest start from lists, as pyfim does."""
    encoded_s, frequent = best(bw.mine, bw.Baskets(lists), kind="itemsets", support=support)
    peers_s, ratios = {}, []
    for kind, target in KINDS.items():
        own_s, result = best(bw.mine, lists, kind=kind, support=support)
        peers_s[kind], peer_rows = pyfim(lists, result.min_count, target)
        check_same(result, peer_rows)
        ratios.append(peers_s[kind] / own_s)

    own_s, rules = best(bw.mine, lists, support=support, confidence=0.625)  # exact in binary
    peer_s, peer_rules = pyfim(
        lists, rules.min_count, "r", 1, conf=62.5, mode="o", zmin=2, report="a"
    )
    if sorted(rules.columns()["count"]) != sorted(count for *_, count in peer_rules):
        raise SystemExit("basketwatch and pyfim disagree on rules")
    return (
        len(frequent),
        peers_s["itemsets"],
        [peers_s["itemsets"] / encoded_s, *ratios, peer_s / own_s],
    )

import subprocess
import sys

import basketwatch as bw

# Like the chess data: 37 attributes, most of them nearly constant.
UNDER_A_MEMORY_CAP = """
import random, resource, basketwatch as bw
rng = random.Random(0)
dense = [[2 * a + (rng.random() < a / 80) for a in range(37)] for _ in range(3200)]
len(bw.mine(dense, support=0.9))
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**30, resource.RLIM_INFINITY))
for kind in ("rules", "itemsets", "closed"):
    try:
        bw.mine(dense, kind=kind, support=0.0001)
    except bw.TooCostlyError as error:
        print(error)
"""


def test_a_hopeless_request_is_refused_within_a_gigabyte():
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_MEMORY_CAP], capture_output=True, text=True
    )
    assert done.stdout.count("raise the support") == 3, done.stderr


def test_a_few_million_itemsets_are_no_problem():
    assert len(bw.mine([range(22)], kind="itemsets")) == 2**22 - 1


def test_naming_an_item_keeps_a_hopeless_search_small():
    baskets = [range(80)] * 10 + [[0, 1, "rare"]] * 2
    rows = bw.mine(baskets, min_count=1, consequent=["rare"], confidence=0.1, prune=True).rows()
    assert [(row["antecedent"], row["antecedent_count"]) for row in rows] == [([0], 12), ([1], 12)]

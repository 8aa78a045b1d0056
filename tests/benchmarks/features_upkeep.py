"""A monitor for each store, late data and `forget`. The last two change the chain."""

import basketwatch as bw
from tests.benchmarks.datasets import day
from tests.benchmarks.features_asking import PERIOD
from tests.benchmarks.features_chain import DAYS, STORES, check_agreed
from tests.benchmarks.measure import timed
from tests.processes import eventually, run

_MONITOR = {"window": "7d", "slide": "7d", "support": 0.01, "by": ["store"]}
_LATE_DAYS, _LATE_BASKETS = 7, 1000
_CHECK = {**PERIOD, "kind": "itemsets", "support": 0.01}


def timings(chain):
    """For each job and interface: the seconds, and the windows or baskets that it handled."""
    with bw.open(chain.data) as store:
        seconds, windows = timed(_count_windows, store)
        yield ("A slide of a `by` store monitor", "Python"), (seconds * 7 / DAYS, windows)
        yield from _late(chain, store)
        yield ("`forget` a store", "Python"), timed(store.forget, {"where": {"store": "2"}})
    yield from _forgetting_by_command(chain)


def _count_windows(store):
    """In each slide."""
    return sum(topic == "windows" for topic, _ in store.backtest(_MONITOR)) * 7 // DAYS


def _late(chain, store):
    """Until an answer counts them, which takes merging and mining their blocks again."""
    late = [
        {"id": f"late-{n}", "time": day(n % _LATE_DAYS), "store": n % STORES + 1, "items": [1, 2]}
        for n in range(_LATE_BASKETS)
    ]
    expected = store.query(_CHECK).baskets + len(late)

    def by_python():
        store.add(late)
        return store.query(_CHECK).to_dict()

    def counted():
        answer = chain.client.ask(_CHECK)
        return answer["baskets"] == expected and answer

    def by_kafka():
        chain.kafka.produce("baskets", late)
        return eventually(counted, pause=0.02)

    job, answers = f"Late baskets for {_LATE_DAYS} days", []
    for name, add in (("Python", by_python), ("Kafka", by_kafka)):
        seconds, answer = timed(add)
        answers.append(answer["rows"])
        yield (job, name), (seconds, len(late))
    check_agreed(job, *answers)


def _forgetting_by_command(chain):
    job, store = "`forget` a store", {"where": {"store": "3"}}
    baskets = chain.client.ask(store, kind="blocks", top=1)["baskets"]
    arguments = "forget", "--yes", "--where", "store=3"
    yield (job, "CLI"), (timed(run, *arguments, "--data", chain.data)[0], baskets)
    yield (job, "Kafka, by the CLI"), (timed(chain.kafka.run, *arguments)[0], baskets)

    left = {**_CHECK, "where": {"store": list(range(3, STORES + 1))}}  # the worker still has 2
    with bw.open(chain.data, read_only=True) as embedded:
        check_agreed(job, chain.client.ask(left)["rows"], embedded.query(left).rows())

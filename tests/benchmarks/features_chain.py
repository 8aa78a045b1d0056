"""A chain's sales, held both by an embedded store and by a worker."""

import json
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from basketwatch_stream.cli.generating import Sales
from basketwatch_stream.client import Client
from tests.benchmarks.backlog import PARTITIONS, fill
from tests.benchmarks.datasets import FIRST_DAY, day
from tests.kafka.deployment import Deployment
from tests.processes import eventually

STORES, DAYS = 250, 28
_ITEMS, _CATEGORIES = 1000, 200
SETTINGS = {
    "blocks": {"context": ["store"], "idle": "30s"},
    "kafka": {"partitions": PARTITIONS},
    "catalogue": {"file": "products.csv", "name": "name", "levels": ["category"]},
}


@dataclass(frozen=True)
class Chain:
    data: Path  # the embedded store
    kafka: Deployment
    client: Client


@contextmanager
def open_chain(broker, folder, size):
    folder.mkdir()
    _write_catalogue(folder / "products.csv")
    kafka, feed = Deployment(broker, folder, SETTINGS), _feed(size)
    with bw.open(folder / "data", kafka.config) as store:
        store.add(feed)
    fill(kafka, enumerate(feed))
    with ExitStack() as running:
        running.callback(lambda: [worker.stop() for worker in kafka.workers])
        kafka.start_worker()
        client = running.enter_context(Client(broker, kafka.config))

        def all_closed():
            answer = client.ask(kind="blocks", top=1, to=day(DAYS))
            return (answer["baskets"], answer["through"]) == (size, f"{day(DAYS)}T00:00:00Z")

        eventually(all_closed, 600, 0.5)
        yield Chain(folder / "data", kafka, client)


def _feed(size):
    """It ends with a sale of the next day for each partition, which closes the last block."""
    baskets = QuestGenerator(Quest(items=_ITEMS, seed=8)).baskets(size).to_lists()
    closing = {"time": f"{day(DAYS)}T12:00:00Z", "store": "1", "items": ["1"]}
    sales = Sales(size, FIRST_DAY, DAYS, STORES).messages(baskets)
    return [*sales, *(json.dumps({"id": n, **closing}).encode() for n in range(PARTITIONS))]


def _write_catalogue(path):
    lines = (f"{item},Product {item},Category {item % _CATEGORIES}\n" for item in range(_ITEMS))
    path.write_text("item,name,category\n" + "".join(lines))


def check_agreed(job, one, other):
    if not one or one != other:
        raise SystemExit(f"{job}: the interfaces disagree, or found nothing")

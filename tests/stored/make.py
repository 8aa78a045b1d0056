"""Writes the fixture of the present format: python -m tests.stored.make

Run it once for each new format. A released format's fixture never changes.
Format 1's was written by commit d070ca4.
"""

import base64
import json
import random
import shutil
import tempfile
from pathlib import Path

import basketwatch as bw
from basketwatch.log.packing import FORMAT
from basketwatch.storage import slabs
from tests.faults.sales import Sales
from tests.kafka.deployment import Deployment
from tests.processes import eventually, real_broker, write_feed

SETTINGS = {
    "blocks": {"context": ["store"]},
    "kafka": {"prefix": "stored", "partitions": 1},
    "monitor": [{"name": "m", "window": "2d", "support": 0.2, "top": 3}],
}
# On Kafka the second order is given with no worker running, so its baskets are still on the topic.
FORGOTTEN = [{"where": {"store": [store]}, "to": "2020-01-02"} for store in "34"]
# The stored days end on alerts, which only their latches keep from being sent again.
DAYS_STORED, DAYS_LATER = 8, 4


def make(folder, broker):
    sales, kept = Sales(random.Random(5), 650), folder / "kept"
    days = [[json.loads(m) for _, m in sales.next_day()] for _ in range(DAYS_STORED + DAYS_LATER)]
    feed = [message for day in days[:DAYS_STORED] for message in day]
    kept.mkdir()
    write_feed(kept / "feed.jsonl", feed)
    write_feed(kept / "later.jsonl", [message for day in days[DAYS_STORED:] for message in day])
    with bw.open(kept / "embedded", SETTINGS) as store:
        store.add(feed[:3000])
        slabs.MAX_ROWS = 300  # so that the later days have several
        store.add(feed[3000:-50])
        for order in FORGOTTEN:
            store.forget(order)
        store.add(feed[-50:])  # these are not merged yet

    kafka = Deployment(broker, folder, SETTINGS)
    worker = kafka.start_worker()
    kafka.produce("baskets", feed)
    eventually(lambda: json.loads(kafka.run("status", "--format", "json").stdout)["lag"] == 0)
    eventually(lambda: len(kafka.records("windows")) >= DAYS_STORED - 1)
    kafka.run("forget", "--where", "store=3", "--to", "2020-01-02", "--yes")
    eventually(lambda: any(record.value is None for record in kafka.records("blocks")))
    assert worker.stop() == 0
    kafka.run("forget", "--where", "store=4", "--to", "2020-01-02", "--yes")
    shutil.copytree(kafka.worker_arguments()[2], kept / "worker")
    for role in ("settings", "blocks"):
        pairs = [
            [r.key.decode(), r.value and base64.b64encode(r.value).decode()]
            for r in kafka.records(role)
        ]
        (kept / f"{role}.json").write_text(json.dumps(pairs))
    for noise in [*kept.glob("*/relation/LOG*"), *kept.glob("*/relation/OPTIONS*")]:
        noise.unlink()  # they name this machine and its folders
    shutil.make_archive(Path(__file__).with_name(f"format-{FORMAT}"), "gztar", kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as address:
        make(Path(scratch), address)

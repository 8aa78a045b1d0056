"""Writes the fixture of the present format: python -m tests.stored.make

Run it once for each new format. A released format's fixture never changes.
"""

import base64
import json
import random
import shutil
import tempfile
from pathlib import Path

import basketwatch as bw
from basketwatch.log.packing import FORMAT
from tests.kafka.deployment import Deployment
from tests.processes import eventually, real_broker, write_feed
from tests.samples import random_feed

SETTINGS = {
    "blocks": {"context": ["store"]},
    "kafka": {"prefix": "stored", "partitions": 1},
    "monitor": [{"name": "m", "window": "7d", "support": 0.2, "top": 3}],
}
FORGOTTEN = {"where": {"store": ["3"]}, "to": "2024-01-25"}


def make(folder, broker):
    feed = sorted(random_feed(random.Random(5), 9, (3, 10, 120)), key=lambda each: each["time"])
    kept = folder / "kept"
    kept.mkdir()
    write_feed(kept / "feed.jsonl", feed)
    with bw.open(kept / "embedded", SETTINGS) as store:
        store.add(feed)
        store.forget(FORGOTTEN)
        store.add(feed[-5:])  # these stay pending

    kafka = Deployment(broker, folder, SETTINGS)
    worker = kafka.start_worker()
    kafka.produce("baskets", feed)
    eventually(lambda: json.loads(kafka.run("status", "--format", "json").stdout)["lag"] == 0)
    kafka.run("forget", "--where", "store=3", "--to", FORGOTTEN["to"], "--yes")
    eventually(lambda: any(record.value is None for record in kafka.records("blocks")))
    assert worker.stop() == 0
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

"""What each format's release wrote opens whole."""

import base64
import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import orjson
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

import basketwatch as bw
from basketwatch.log.packing import FORMAT
from basketwatch.storage.table import Table
from tests import oracle
from tests.faults.test_embedded import KILLED_AT_A_WRITE
from tests.processes import eventually, json_lines, run
from tests.stored.make import FORGOTTEN, SETTINGS

EVERYTHING = {"kind": "itemsets", "min_count": 1}
LAST_STORED = "2020-01-08T00:00:00Z"  # the end of the last window


@pytest.fixture(params=range(1, FORMAT + 1))
def kept(request, tmp_path):
    archive = Path(__file__).parents[1] / "stored" / f"format-{request.param}.tar.gz"
    shutil.unpack_archive(archive, tmp_path / "kept", filter="data")
    return tmp_path / "kept"


def feed_of(kept, *names):
    return [each for name in names for each in json_lines((kept / f"{name}.jsonl").read_text())]


def expected(feed, orders=FORGOTTEN):
    purchases = oracle.purchases([each for each in feed if each["time"] != "soon"])
    left = [p[2] for p in purchases if not any(oracle.selects(o, *p[:2]) for o in orders)]
    return oracle.answer(left, EVERYTHING)


def without_amendments(feed):
    """As a till sends its sales again, with no word of what was voided or edited since."""
    return [each for each in feed if not (each.get("void") or each.get("version"))]


def later_output(kept, topic):
    """What a store that was never upgraded sends for the later days."""
    with bw.open(kept / f"undisturbed-{topic}", SETTINGS) as store:
        store.add(feed_of(kept, "feed", "later"))
        found = [each for each in store.emitted(topic) if _end(each) > LAST_STORED]
    assert found
    return found


def _end(message):
    return message.get("at") or message["to"]


def test_a_reader_needs_no_writer_and_changes_nothing(kept):
    before = {file: file.read_bytes() for file in kept.rglob("*") if file.is_file()}
    for name, orders in [("embedded", FORGOTTEN), ("worker", FORGOTTEN[:1])]:
        with bw.open(kept / name, read_only=True) as store:
            assert oracle.keyed(store.query(EVERYTHING)) == expected(feed_of(kept, "feed"), orders)
    assert {file: file.read_bytes() for file in before} == before


def test_an_embedded_store_goes_on_where_it_stood(kept):
    feed, later = feed_of(kept, "feed"), feed_of(kept, "later")
    with bw.open(kept / "embedded", read_only=True) as store:
        stored = {topic: list(store.emitted(topic)) for topic in ("windows", "alerts")}
    assert all(stored.values())
    with bw.open(kept / "embedded") as store:
        store.add(later)
        for topic, messages in stored.items():
            assert list(store.emitted(topic)) == messages + later_output(kept, topic)
        assert oracle.keyed(store.query(EVERYTHING)) == expected(feed + later)
        store.add(without_amendments(feed[1000:]))
        assert oracle.keyed(store.query(EVERYTHING)) == expected(feed + later)
        store.add(feed)
        assert oracle.keyed(store.query(EVERYTHING)) == expected(feed + later, orders=())


def test_a_migration_that_is_killed_goes_on_at_the_next_start(kept):
    (kept / "again.jsonl").write_text(json.dumps(feed_of(kept, "feed")[-10]))
    for write in count():
        folder = shutil.copytree(kept / "embedded", kept / f"killed-{write}")
        load = [str(write), "load", kept / "again.jsonl", "--data", folder]
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_WRITE, *load])
        assert killed.returncode == -signal.SIGKILL
        with closing(Table(folder, read_only=True)) as table:
            migrated = not any(table.scan("size/"))
        for read_only in (True, False):
            with bw.open(folder, read_only=read_only) as store:
                assert oracle.keyed(store.query(EVERYTHING)) == expected(feed_of(kept, "feed"))
        if migrated:
            break


def restore_topics(kafka, kept):
    """With all of the input expired. Returns the writer that a worker's folder names."""
    feed = feed_of(kept, "feed")
    kafka.create("baskets")
    kafka.produce("baskets", feed)
    expired = {TopicPartition("stored.baskets", 0): RecordsToDelete(len(feed))}
    kafka.admin(lambda admin: admin.delete_records(expired))
    for role in ("settings", "blocks"):
        kafka.create(role, **{"cleanup.policy": "compact"})
        pairs = json.loads((kept / f"{role}.json").read_text())
        pairs = [(k.encode(), v and base64.b64decode(v)) for k, v in pairs]
        kafka.produce_keyed(role, [(k, _as_of_now(k, v)) for k, v in pairs])
    cluster_id = kafka.admin(lambda admin: admin.describe_cluster())["cluster_id"]
    return f"stored.baskets and stored.blocks of cluster {cluster_id}"


def _as_of_now(key, value):
    """Less the topics' ids and the time of the last sale, which are of the fixture's making."""
    if b"/progress/" not in key:
        return value
    return orjson.dumps(
        {k: v for k, v in orjson.loads(value).items() if not k.endswith(("_id", "since_us"))}
    )


@pytest.fixture
def kafka(deploy):
    yield (kafka := deploy(**SETTINGS))
    kafka.stop()
    names = [n for n in kafka.admin(lambda admin: admin.list_topics()) if n.startswith("stored.")]
    for name in names:
        kafka.delete(name.removeprefix("stored."))


def test_workers_go_on_from_the_topics_with_their_folders_or_with_none(kept, kafka):
    feed, later = feed_of(kept, "feed"), feed_of(kept, "later")
    folder = shutil.copytree(kept / "worker", kafka.worker_arguments()[2])
    with closing(Table(folder)) as table:
        about = table.get_json("about") | {"writer": restore_topics(kafka, kept)}
        table.write({"about": orjson.dumps(about)})
    worker = kafka.start_worker()
    assert oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == expected(feed)

    kafka.produce("baskets", without_amendments(feed[1000:]) + later)
    windows = later_output(kept, "windows")
    eventually(lambda: len(kafka.records("windows")) >= len(windows))
    assert kafka.messages("windows") == windows
    alerts = later_output(kept, "alerts")
    eventually(lambda: kafka.messages("alerts")[-len(alerts) :] == alerts)
    # The order that no worker had carried out may revise earlier ones, but none is sent anew.
    assert all(each["revision"] for each in kafka.messages("alerts")[: -len(alerts)])
    eventually(lambda: not any(name.startswith("1/") for name in kafka.segments()))
    assert "ERROR" not in worker.output()

    assert worker.stop() == 0
    worker = kafka.start_worker("with an empty disk")
    assert oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == expected(feed + later)

    kafka.produce_keyed("blocks", [(f"{FORMAT + 1}/watermark".encode(), b"1")])
    assert worker.process.wait(60) == 2
    assert f"format {FORMAT + 1}" in run(*kafka.worker_arguments("new"), status=2).stderr

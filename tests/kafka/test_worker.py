import asyncio
import json
import random
import signal
import socket
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from aiokafka import AIOKafkaProducer

from basketwatch_stream.broker import free_port
from tests import oracle
from tests.processes import Service, eventually, run, write_feed
from tests.samples import messages, random_feed
from tests.test_docs import ROOT, blocks

BY_STORE = {"context": ["store"]}
EVERYTHING = {"kind": "itemsets", "min_count": 1}


def test_bad_baskets_and_requests_get_their_reasons_and_the_feed_goes_on(deploy):
    kafka = deploy(blocks=BY_STORE)
    kafka.start_worker()
    good = messages(["ab", "a"], "2024-03-04", store="1")
    bad = [b"\xff", {"__faust": {"ns": "x"}, "card": "4111"}, {**good[0], "id": 7, "void": True}]
    kafka.produce("baskets", [good[0], *bad, None, good[1], {**good[1], "time": "2024-03-06"}], 1)
    kafka.wait_for(baskets=3)
    rejected = eventually(lambda: len(found := kafka.watch("rejected")) == 3 and found)
    assert [each["source"]["offset"] for each in rejected] == [1, 2, 3]
    assert [(each["value"], each["size"]) for each in rejected[:2]] == [("", 1), ("{}", 40)]
    assert "matched no sale" in rejected[2]["reason"]
    assert "partition 1, offset 2: time is missing" in kafka.run("watch", "rejected").stdout

    requests = [
        b"{",
        None,
        [],
        {"id": "a", "suport": 1},
        {"id": 5, "where": {"shop": 1}},
        {"id": "z"},
    ]
    kafka.produce("queries", requests, 0)

    def answers():
        found = {each["id"]: each for each in kafka.messages("answers")}
        return {"a", 5, "z"} <= found.keys() and found

    found = eventually(answers)
    assert "did you mean 'support'" in found["a"]["error"]
    assert "store" in found[5]["error"]
    assert found["z"]["status"] == "ok"
    eventually(lambda: sum("JSON" in a.get("error", "") for a in kafka.messages("answers")) == 2)
    assert "unknown field in where" in kafka.run("query", "--where", "x=1", status=2).stderr


def test_aborted_transactions_are_not_counted_and_every_codec_is_read(deploy):
    kafka = deploy(kafka={"partitions": 1})
    kafka.start_worker()

    async def transact():
        options = {"bootstrap_servers": kafka.broker, "transactional_id": kafka.prefix}
        async with AIOKafkaProducer(**options) as producer:
            for item, end in (
                ("kept", producer.commit_transaction),
                ("no", producer.abort_transaction),
            ):
                await producer.begin_transaction()
                sale = json.dumps({"time": "2024-03-04", "items": [item]}).encode()
                await producer.send_and_wait(f"{kafka.prefix}.baskets", sale)
                await end()

    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        kafka.produce("baskets", [{"time": "2024-03-03", "items": [codec]}], compression_type=codec)
    asyncio.run(transact())
    kafka.wait_for(baskets=5, through="2024-03-03T00:00:00Z")
    assert oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == {(item,): 1 for item in [*codecs, "kept"]}


def test_a_live_replay_gives_the_embedded_windows_and_a_quiet_feed_closes(deploy, tmp_path):
    monitor = {"name": "m", "window": "3s", "support": 0.2, "by": ["store"]}
    kafka = deploy(
        blocks={**BY_STORE, "interval": "1s", "grace": "0s", "idle": "3s"}, monitor=[monitor]
    )
    rng = random.Random(1)
    sales = [
        {
            "time": 1_700_000_000 + tenth / 10,
            "store": rng.choice("1234"),
            "items": rng.sample("abcde", 3),
        }
        for tenth in range(200)
    ]
    feed, data = write_feed(tmp_path / "feed.jsonl", rng.sample(sales, 200)), tmp_path / "data"
    run("load", feed, "--data", data, "--config", kafka.config)
    expected = run("watch", "windows", "--data", data, "--format", "json").stdout.splitlines()

    kafka.start_worker()
    kafka.run("send", feed, "--speed", 20)
    eventually(lambda: len(kafka.records("windows")) >= len(expected))
    assert kafka.watch("windows")[: len(expected)] == list(map(json.loads, expected))
    kafka.run("send", feed)  # they have no ids, but their places in the file are the same
    kafka.produce("baskets", [{"time": 10**8, "store": "1", "items": ["last"]}])
    kafka.wait_for(baskets=201)


def test_a_partition_with_only_junk_holds_no_window_back(deploy):
    kafka, done = deploy(monitor=[{"name": "m"}]), threading.Event()
    kafka.start_worker()

    def heartbeats():
        while not done.wait(0.05):
            kafka.produce("baskets", [None, {"type": "heartbeat"}], 1)

    with ThreadPoolExecutor() as pool:
        pool.submit(heartbeats)
        try:
            eventually(lambda: kafka.records("rejected"))
            kafka.produce(
                "baskets", [*messages(["ab"], "2024-03-01"), *messages("a", "2024-03-03")], 0
            )
            assert eventually(lambda: kafka.messages("windows"), 30)[0]["baskets"] == 1
        finally:
            done.set()


def test_send_keeps_the_rows_that_it_cannot_send_as_rejected(deploy, tmp_path):
    kafka, table = deploy(), tmp_path / "sales.csv"
    table.write_text("id,time,item\n1,2024-03-04,tea\n2,2024-03-04,jam\n3,soon,tea\n")
    large = {"time": "2024-03-04", "items": ["tea"], "note": "x" * 950_000}
    assert (
        "line 4" in kafka.run("send", table, write_feed(tmp_path / "large.jsonl", [large])).stderr
    )
    kafka.start_worker()
    kafka.wait_for(baskets=3)
    assert [each["source"]["line"] for each in kafka.watch("rejected")] == [4]


def test_workers_come_go_and_lose_their_disks_and_every_basket_counts_once(deploy):
    feed = random_feed(random.Random(3), sizes=(150, 300))
    baskets = [items for *_, items in oracle.purchases(feed)]
    quarters = [feed[number::4] for number in range(4)]
    monitor = {"name": "m", "window": "100d", "top": "all"}
    kafka = deploy(
        blocks=BY_STORE, monitor=[monitor], kafka={"baskets_topic": f"pos-{uuid.uuid4()}"}
    )

    first = kafka.start_worker("first")
    kafka.produce("baskets", quarters[0])
    second = kafka.start_worker("second")
    kafka.produce("baskets", quarters[1])
    first.stop(signal.SIGKILL)
    kafka.produce("baskets", quarters[2])
    first = kafka.start_worker("first")
    kafka.produce("baskets", quarters[3] + quarters[0])
    assert second.stop() == 0
    expected = oracle.answer(baskets, EVERYTHING)
    eventually(lambda: oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == expected)
    kafka.produce("baskets", [{"time": "2024-04-15", "store": "1", "items": []}])
    eventually(lambda: kafka.watch("windows")[-1]["baskets"] == len(baskets))
    last = kafka.watch("windows")[-1]
    assert oracle.keyed(last["maximal"]) == oracle.answer(
        baskets, {"kind": "maximal", "support": 0.01}
    )

    assert first.stop() == 0
    kafka.config.write_text(f'[kafka]\nprefix = "{kafka.prefix}"')
    assert kafka.start_worker("with an empty disk").stop() == 0
    kafka.start_worker("with an empty disk")
    answer = kafka.ask({**EVERYTHING, "where": {"store": ["1", "2", "3"]}})
    assert (answer["baskets"], oracle.keyed(answer["rows"])) == (len(baskets), expected)


def test_settings_and_stores_that_conflict_are_refused(deploy):
    kafka = deploy(blocks=BY_STORE)
    worker = kafka.start_worker()
    kafka.configure({"blocks": {"context": []}})
    assert "blocks.context is []" in run(*kafka.worker_arguments("beside"), status=2).stderr

    kafka.produce("baskets", messages(["ab"], "2024-03-04", store="1"))
    kafka.wait_for(baskets=1)
    assert worker.stop() == 0
    for name in ("worker", "with an empty disk"):
        assert "blocks.context is []" in run(*kafka.worker_arguments(name), status=2).stderr

    data = kafka.worker_arguments()[2]
    assert json.loads(run("query", "--data", data, "--format", "json").stdout)["baskets"] == 1
    assert "cannot also be written" in run("load", kafka.config, "--data", data, status=2).stderr


def test_a_blocks_topic_that_would_lose_data_is_refused(deploy):
    kafka = deploy()
    kafka.create("blocks")
    assert "cleanup.policy=delete" in run(*kafka.worker_arguments(), status=2).stderr


def test_http_answers_this_machine_only(deploy):
    kafka, port = deploy(), free_port()
    kafka.start_worker(web_port=port)

    def post(body, **headers):
        try:
            response = urlopen(Request(f"http://127.0.0.1:{port}/api/query", body, headers))
        except HTTPError as error:
            response = error
        return response.status, response.read().decode()

    assert json.load(urlopen(f"http://127.0.0.1:{port}/healthz"))["status"] == "ok"
    assert json.loads(post(b"{}")[1])["baskets"] == 0
    assert post(b'{"support": 5}')[0] == 400
    assert post(b"{}", Origin="http://example.com")[0] == post(b"{}", Host="example.com")[0] == 403
    with socket.socket() as other:
        other.bind(("127.0.0.2", port))  # fails if the worker listens on every address


@pytest.mark.parametrize("command", [["query"], ["worker", "--web-port", "0"]])
def test_an_address_with_no_kafka_is_named(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    done = run(*command, "--broker", address, cwd=tmp_path, status=2)
    assert f"no Kafka answers at {address}" in done.stderr


def test_the_manuals_consumer_prints_each_alert_once(deploy):
    kafka = deploy(monitor=[{"name": "m", "window": "1d"}])
    kafka.start_worker()
    days = {"2024-03-01": "ab", "2024-03-02": "a", "2024-03-04": "c"}
    kafka.produce("baskets", [m for day in days for m in messages([days[day]] * 50, day)], 0)
    (alert,) = eventually(lambda: kafka.messages("alerts"))
    kafka.produce("alerts", [alert, {**alert, "id": "last", "summary": "The end."}])

    (script,) = blocks(ROOT / "docs" / "topics.md", "python")
    script = script.replace("127.0.0.1:9092", kafka.broker).replace("basketwatch", kafka.prefix)
    command = [sys.executable, "-u", "-c", script]
    consumer = Service(kafka.folder / "consumer.log", command=command, ready="The end.")
    consumer.stop()
    assert consumer.output().count(alert["summary"]) == 1

"""The whole Complete Journey, through Apache Kafka and embedded."""

import json

import basketwatch as bw
from basketwatch_stream.demo.journey import SETTINGS, journey_messages
from tests.processes import eventually, json_lines, run

# Kafka has no end of input, so a later sale closes the year's last block.
NEXT_YEAR = b'{"id": "last", "time": "2018-01-01T12:00:00Z", "store": "367", "items": ["EGGS"]}'
YEAR_END = "2018-01-01T00:00:00-05:00"
REQUESTS = [
    {"kind": "itemsets", "support": 0.005},
    {"kind": "closed", "where": {"store": ["367", "406"]}, "from": "2017-03", "to": "2017-09"},
    {"kind": "maximal", "where": {"weekday": ["sat", "sun"], "quarter": 4}},
    {"kind": "rules", "support": 0.003, "confidence": 0.4, "max_consequent": 2, "top": "all"},
    {"kind": "rules", "from": "2017-11-16", "to": "2017-11-23", "strategy": "toarm"},
    {"kind": "compare", "from": "2017-11", "baseline": {"to": "2017-07"}, "sort": "q_value"},
    {
        "kind": "locate",
        "antecedent": ["DRY NOODLES/PASTA"],
        "consequent": ["PASTA SAUCE"],
        "by": ["store"],
    },
    {"kind": "rules", "support": "auto", "top": 150, "prune": True, "sort": "adjusted_lift"},
    {"kind": "blocks"},
]


def test_kafka_gives_the_same_answers_and_windows_as_the_embedded_run(deploy, tmp_path):
    feed, embedded = tmp_path / "journey.jsonl", tmp_path / "embedded"
    messages = [*journey_messages(), NEXT_YEAR]
    feed.write_bytes(b"\n".join(messages))
    kafka = deploy(**SETTINGS, kafka={"partitions": 8})
    run("load", feed, "--data", embedded, "--config", kafka.config)
    windows = json_lines(run("watch", "windows", "--data", embedded, "--format", "json").stdout)
    assert len(windows) == 366

    kafka.run("send", feed)
    worker = kafka.start_worker()
    kafka.wait_for(baskets=len(messages), through=YEAR_END)
    with bw.open(embedded, read_only=True) as store:
        for request in REQUESTS:
            expected, answer = store.query(request), kafka.ask(request)
            assert len(expected) > 100
            assert (answer["baskets"], answer["rows"]) == (expected.baskets, expected.rows())
        news = {
            topic: [each for each in store.emitted(topic) if each["at"] <= YEAR_END]
            for topic in ("alerts", "digests")
        }
        assert answer["parts"] > 1
        printed = kafka.run("query", "--request", json.dumps(request), "--format", "json").stdout
        assert json.loads(printed)["rows"] == expected.rows()

    eventually(lambda: len(kafka.records("windows")) >= 365)
    assert kafka.watch("windows") == windows[:365]
    for topic in ("alerts", "digests"):
        assert len(news[topic]) > 20
        eventually(lambda topic=topic: kafka.watch(topic) == news[topic])
    assert kafka.watch("rejected") == []
    assert worker.stop() == 0
    assert "ERROR" not in worker.output()

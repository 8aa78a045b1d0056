"""Monitors on Kafka end up where an orderly feed would have put them."""

import time

from basketwatch_stream.broker import free_port
from basketwatch_stream.client import Client
from basketwatch_stream.kafka.parts import Assembler
from tests.monitor.untidy import (
    ARRIVALS,
    BLOCKS,
    ORDERLY,
    SETTINGS,
    TOPICS,
    day,
    orderly,
    outcome,
    withdrawn,
)
from tests.processes import eventually
from tests.samples import messages
from tests.web.shop import fetch_json


def test_a_reader_is_given_revisions_but_no_repeat_and_none_that_is_out_of_date():
    assembler = Assembler(())
    given = [assembler.add({"id": "a", "revision": each}) for each in (0, 0, 2, 1, 2, 3)]
    assert [each["revision"] for each in given if each] == [0, 2, 3]


def test_backfills_a_late_store_and_1970_leave_what_an_orderly_feed_gives(deploy, tmp_path):
    """Each way of arriving is a chain of its own, with its own monitors."""
    chains = dict(zip("xyz", ARRIVALS.values(), strict=True))
    monitors = [
        each | {"name": f"{each['name']} {chain}", "where": {"chain": [chain]}}
        for chain in chains
        for each in SETTINGS["monitor"]
    ]
    settings = {"blocks": {"context": ["chain", "store"]}, "monitor": monitors}
    feed = [m | {"chain": chain} for chain in chains for m in ORDERLY]
    expected = orderly(tmp_path / "orderly", feed, settings)
    kafka, port = deploy(**settings, kafka={"partitions": 1}), free_port()
    worker = kafka.start_worker(web_port=port)

    def send(chain, call):
        lost = messages(["ab"] * 5, f"1970-01-0{call + 1}T12:00", store="small")
        kafka.produce("baskets", [m | {"chain": chain} for m in chains[chain][call] + lost])

    def alerts(monitor):
        return [each for each in kafka.messages("alerts") if each["monitor"] == monitor]

    send("z", 0)
    eventually(lambda: day(9) in [each["at"][:10] for each in alerts("chain z")])
    send("z", 1)
    eventually(lambda: withdrawn(alerts("chain z")))
    for chain, call in [("z", 2), ("x", 0), ("y", 0), ("y", 1)]:
        send(chain, call)
    eventually(lambda: day(8) in [each["at"][:10] for each in alerts("chain y")])
    assert worker.stop() == 0

    send("x", 1)
    send("y", 2)
    kafka.start_worker("with an empty disk", port)
    eventually(lambda: outcome(kafka.messages) == expected)
    assert min(each["to"] for each in kafka.messages("windows")) > "2024"
    sent = [(each["id"], each["revision"]) for topic in TOPICS for each in kafka.messages(topic)]
    assert len(sent) == len(set(sent))

    def page_is_right():
        shown = fetch_json(f"http://127.0.0.1:{port}/api/monitor?name=chain+z")
        wanted = {id_ for id_, each in expected["alerts"].items() if each["monitor"] == "chain z"}
        return shown["withdrawn"] and {each["id"] for each in shown["alerts"]} == wanted

    eventually(page_is_right)


def test_a_reload_brings_alerts_back_a_trickle_is_batched_and_a_rerun_withdraws(deploy, tmp_path):
    expected = orderly(tmp_path / "orderly", ORDERLY)
    settings = SETTINGS | {"blocks": BLOCKS | {"idle": "200ms"}, "kafka": {"partitions": 1}}
    kafka = deploy(**settings)
    worker = kafka.start_worker()

    def tested():
        return [each for each in outcome(kafka.messages)["alerts"].values() if each["q_value"]]

    def chain_windows():
        return [each for each in kafka.messages("windows") if each["monitor"] == "chain"]

    kafka.produce("baskets", ORDERLY)
    eventually(lambda: outcome(kafka.messages) == expected)
    kafka.run("forget", "--from", day(10), "--to", day(14), "--yes")
    eventually(lambda: not tested())
    kafka.produce("baskets", ORDERLY)
    eventually(lambda: outcome(kafka.messages) == expected)

    before = chain_windows()[-1]
    for late in messages(["ab"] * 12, f"{day(13)}T13:00", store="small"):
        kafka.produce("baskets", [late])
        time.sleep(0.3)
    eventually(lambda: chain_windows()[-1]["baskets"] == before["baskets"] + 12, 15)
    assert chain_windows()[-1]["revision"] - before["revision"] <= 5

    assert worker.stop() == 0
    kafka.configure(
        settings
        | {"monitor": [each | {"fdr": 1e-300} for each in SETTINGS["monitor"]]}
        | {"kafka": {"partitions": 1, "prefix": kafka.prefix}}
    )
    kafka.start_worker()
    assert "did you mean" in kafka.run("rerun", "chian", status=2).stderr.lower()
    assert {each["monitor"] for each in tested()} == {"chain", "each"}
    kafka.run("rerun", "chain", "--from", day(11))
    eventually(lambda: {each["monitor"] for each in tested()} == {"each"})
    with Client(kafka.broker, config=kafka.config) as client:
        client.rerun("each")
        eventually(lambda: not tested())
        assert list(client.alerts(from_start=True, follow=False)) == kafka.messages("alerts")

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

import basketwatch as bw
from basketwatch.settings import read_config
from basketwatch_stream.client import AsyncClient, Client
from basketwatch_stream.kafka import remote
from basketwatch_stream.kafka.cluster import ClusterError
from basketwatch_stream.kafka.provisioning import create_topics
from basketwatch_stream.lanes import BusyError
from basketwatch_stream.refusals import refusal
from tests import oracle
from tests.processes import eventually
from tests.samples import messages


def test_a_client_asks_a_worker_and_hears_its_monitor(deploy, tmp_path):
    (tmp_path / "products.csv").write_text("item,category\nmilk,Dairy\ncream,Dairy\ntea,Drinks\n")
    (tmp_path / "stores.csv").write_text("store,region\n1,West\n")
    watch = {"name": "w", "antecedent": ["Dairy"], "consequent": ["Drinks"]}
    kafka = deploy(
        blocks={"context": ["store"]},
        kafka={"partitions": 1},
        catalogue={"file": "products.csv", "levels": ["category"]},
        stores={"file": "stores.csv", "context": ["region"]},
        **{"monitor": [{"name": "m", "level": "category"}], "monitor.watch": [watch]},
    )
    kafka.start_worker()
    baskets = [["milk", "cream", "tea"], ["milk", *map(str, range(14))]]
    with Client(kafka.broker, kafka.config) as client:
        alerts, windows = client.alerts(), client.windows()
        kafka.produce("baskets", messages(baskets, "2024-03-04", store=1))
        kafka.produce("baskets", messages([["tea"]], "2024-03-05T12:00", store=2))
        eventually(lambda: kafka.messages("alerts") and kafka.messages("windows"))
        alert = next(alerts)
        assert (alert["level"], alert["current"]["antecedent_count"]) == ("category", 2)
        assert next(windows)["baskets"] == 2

        request = {"id": 7, "kind": "itemsets", "where": {"region": "West"}, "level": "category"}
        answer = client.ask(request, min_count=2)
        assert (answer["id"], oracle.keyed(answer["rows"])) == (7, {("Dairy",): 2})
        whole = client.ask(request, min_count=1)
        assert len(whole["rows"]) == whole["total"] == 2**15 + 1
        assert kafka.messages("answers")[-1]["parts"] > 1
        kafka.create("answers.team")
        assert client.ask(request, min_count=2, reply_to=f"{kafka.prefix}.answers.team")["total"]
        assert len(kafka.messages("answers.team")) == 1
        with pytest.raises(bw.InputError, match="does not exist"):
            client.ask(reply_to=f"{kafka.prefix}.answers.none")
        with pytest.raises(bw.InputError, match="did you mean 'category'"):
            client.ask(level="categry")

    async def ask_at_once():
        async with AsyncClient(kafka.broker, kafka.config) as client:
            asking = (
                client.ask(kind="blocks", where={"store": n}, to="2024-03-05") for n in (1, 2)
            )
            sizes = [answer["baskets"] for answer in await asyncio.gather(*asking)]
            return sizes, [
                each async for each in await client.alerts(from_start=True, follow=False)
            ]

    assert asyncio.run(ask_at_once()) == ([2, 0], [alert])


@pytest.fixture
def no_worker(deploy):
    kafka = deploy()
    roles = ["alerts", "queries", "answers"]
    remote.run(kafka.broker, {"kafka": {"prefix": kafka.prefix}}, lambda c: create_topics(c, roles))
    return kafka


def test_a_named_subscriber_goes_on_from_the_alert_that_it_had_not_finished(no_worker):
    def heard(count, **options):
        with Client(no_worker.broker, no_worker.config) as client:
            return [alert["id"] for alert in islice(client.alerts(follow=False, **options), count)]

    no_worker.produce("alerts", [{"id": "early"}])
    assert heard(9, name="desk") == []
    no_worker.produce("alerts", [{"id": each} for each in "abbc"])
    assert heard(2, name="desk") == ["a", "b"]
    assert heard(9, name="desk") == ["b", "c"]
    assert heard(9, name="desk", from_start=True) == []
    assert heard(9, name="other", from_start=True) == ["early", "a", "b", "c"]


def test_a_client_gives_up_on_silence_and_closes_under_a_waiting_thread(no_worker):
    threads = set(threading.enumerate())
    with ThreadPoolExecutor(1) as pool:
        with Client(no_worker.broker, no_worker.config, timeout_s=0.1) as client:
            waiting = pool.submit(list, client.alerts())
            with pytest.raises(ClusterError, match="no worker answered"):
                client.ask()
        assert waiting.result(30) == []
    with pytest.raises(bw.InputError, match="not connected"):
        client.ask()
    with pytest.raises(bw.InputError, match="HOST:PORT"):
        Client("nowhere")
    eventually(lambda: not any(each.daemon for each in set(threading.enumerate()) - threads))


def test_a_refusal_that_says_to_retry_is_no_bad_input(deploy):
    kafka = deploy()
    for role in ("queries", "answers"):
        kafka.create(role, 1)

    def refuse_as_busy():
        (request,) = eventually(lambda: kafka.messages("queries"))
        refused = refusal(request["id"], BusyError("ask again in a moment"))
        answer = request["id"], json.dumps(refused).encode()
        config = read_config(kafka.config)
        remote.run(kafka.broker, config, lambda cluster: cluster.send("answers", [answer]))

    with ThreadPoolExecutor(1) as pool, Client(kafka.broker, kafka.config) as client:
        pool.submit(refuse_as_busy)
        with pytest.raises(ClusterError, match="ask again in a moment"):
            client.ask()

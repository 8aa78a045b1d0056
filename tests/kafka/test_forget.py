import asyncio
import json

from aiokafka import AIOKafkaConsumer, TopicPartition

from basketwatch_stream.broker import free_port
from tests import oracle
from tests.processes import eventually
from tests.samples import SECRETIVE, messages, secretive_feed
from tests.web.shop import fetch_json


def items_on_the_blocks_topic(kafka):
    return {item for each in kafka.segments().values() for item in each.names.items}


def replay_from_the_start(kafka):
    async def reset():
        options = {"bootstrap_servers": kafka.broker, "enable_auto_commit": False}
        async with AIOKafkaConsumer(group_id=kafka.prefix, **options) as consumer:
            partitions = [TopicPartition(f"{kafka.prefix}.baskets", n) for n in range(3)]
            consumer.assign(partitions)
            await consumer.commit(dict.fromkeys(partitions, 0))

    asyncio.run(reset())


def singles(kafka):
    rows = kafka.ask({"kind": "itemsets", "min_count": 1, "max_length": 1})["rows"]
    return {item: count for (item,), count in oracle.keyed(rows).items()}


def test_what_is_forgotten_stays_gone_through_replays_and_rebuilds_until_it_is_sent_again(deploy):
    kafka = deploy(blocks={"context": ["store"]})
    workers = [kafka.start_worker(name) for name in ("first", "second")]
    feed = {
        shop: [
            m
            for day in "12"
            for m in messages([[f"{shop} {day}"]] * 150, f"2024-03-0{day}", store=shop)
        ]
        for shop in ("north", "south")
    }
    kafka.produce("baskets", feed["north"] + feed["south"])
    kafka.wait_for(baskets=600)
    kafka.run("forget", "--where", "store=south", "--to", "2024-03-02", "--yes")
    left = {"north 1": 150, "north 2": 150, "south 2": 150}
    assert [singles(kafka) for _ in range(6)] == [left] * 6  # whichever worker answers
    eventually(lambda: items_on_the_blocks_topic(kafka) == left.keys())

    assert [worker.stop() for worker in workers] == [0, 0]
    replay_from_the_start(kafka)
    for partition in range(3):
        kafka.produce(
            "baskets", messages([["last"]], "2024-03-03", partition, store="north"), partition
        )
    kafka.start_worker("with an empty disk")
    eventually(lambda: singles(kafka).get("last") == 3)
    assert singles(kafka) == {**left, "last": 3}
    assert "south 1" not in items_on_the_blocks_topic(kafka)

    kafka.produce("baskets", feed["south"][:7])
    eventually(lambda: singles(kafka) == {**left, "last": 3, "south 1": 7})


def test_a_forgotten_store_is_neither_shown_nor_sent_again(deploy):
    kafka, port = deploy(**SECRETIVE), free_port()
    worker = kafka.start_worker(web_port=port)

    def shown():
        paths = "about", "health", "monitor?name=all", "monitor?name=each"
        return [fetch_json(f"http://127.0.0.1:{port}/api/{path}") for path in paths]

    def shows_the_open_store_alone():
        _, health, chain, each = page = shown()
        assert "secret" not in json.dumps(page)
        return (
            (chain["window"] or {}).get("baskets") == 200
            and each["groups"] == [{"store": "open"}]
            and each["alerts"]
            and len(health["rejected"]) == 1
        )

    kafka.produce("baskets", secretive_feed(), 0)
    kafka.wait_for(baskets=2000, through="2024-03-10T00:00:00Z")
    eventually(lambda: len(kafka.watch("windows")) == 3 * 9)
    eventually(lambda: all("secret" in json.dumps(each) for each in shown()))
    assert "nothing matched" in kafka.run("forget", "--where", "store=misspelt", "--yes").stdout
    assert not any(b"/forget/" in record.key for record in kafka.records("blocks"))

    before = {topic: len(kafka.records(topic)) for topic in ("windows", "alerts", "rejected")}
    assert (
        kafka.run("forget", "--where", "store=secret", "--yes").stdout == "1,000 baskets deleted\n"
    )
    eventually(shows_the_open_store_alone)
    assert worker.stop() == 0
    replay_from_the_start(kafka)
    kafka.start_worker("with an empty disk", port)
    eventually(shows_the_open_store_alone)

    kafka.produce("baskets", messages(["ab"], "2024-03-11T12:00", store="open"), 0)
    eventually(lambda: kafka.messages("windows")[-1]["to"].startswith("2024-03-11"))
    sent = [each for topic, count in before.items() for each in kafka.messages(topic)[count:]]
    telling = [each for each in sent if "secret" in json.dumps(each)]
    assert [(each["group"], each["baskets"], each["left"]) for each in telling] == [
        ({"store": "secret"}, 0, [])
    ]


def test_forget_finds_the_baskets_that_a_worker_still_holds(deploy):
    kafka = deploy(blocks={"idle": "8s"})
    kafka.start_worker()
    kafka.produce("baskets", messages(["ab"] * 3, "2024-03-04T12:00"))
    assert kafka.run("forget", "--yes").stdout == "3 baskets deleted\n"
    assert kafka.ask({"kind": "blocks"})["baskets"] == 0


def test_keep_deletes_from_the_worker_and_the_topic_after_the_monitors_have_passed(deploy):
    blocks = {"keep": "2d", "grace": "0s"}
    kafka = deploy(blocks=blocks, monitor=[{"name": "m", "window": "2d"}], kafka={"partitions": 1})
    kafka.start_worker()
    kafka.produce("baskets", [m for day in "1234567" for m in messages([day], f"2024-03-0{day}")])
    eventually(lambda: items_on_the_blocks_topic(kafka) == set("567"))
    assert singles(kafka) == dict.fromkeys("567", 1)
    assert [window["baskets"] for window in kafka.watch("windows")] == [1, 2, 2, 2, 2, 2]


def test_a_hopeless_request_is_refused_and_holds_up_nothing(deploy):
    kafka = deploy(kafka={"partitions": 1})
    kafka.start_worker()
    lacking_one = [[item for item in range(40) if item != number % 40] for number in range(400)]
    kafka.produce("baskets", messages(lacking_one, "2024-03-04"))
    kafka.wait_for(baskets=400)
    costly = [{"id": f"costly {n}", "kind": "closed", "support": 0.5} for n in range(5)]
    kafka.produce("queries", [*costly, {"id": "cheap", "support": 1}])

    def answered():
        found = [
            each for each in kafka.messages("answers") if each["id"].startswith(("cos", "che"))
        ]
        return len(found) == 6 and found

    answers = eventually(answered)
    assert "cheap" in [each["id"] for each in answers[:2] if each["status"] == "ok"]
    assert sum("raise the support" in each.get("error", "") for each in answers) == 5

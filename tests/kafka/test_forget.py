import asyncio

from aiokafka import AIOKafkaConsumer, TopicPartition

from basketwatch.blocks.segment import Labels, decode_segment
from basketwatch_stream.kafka.blocks_topic import opened_chunk
from tests import oracle
from tests.processes import eventually
from tests.samples import messages


def items_on_the_blocks_topic(kafka):
    """What would remain once Kafka has compacted it."""
    latest = {record.key: record.value for record in kafka.records("blocks")}
    labels = Labels()
    for key, value in latest.items():
        if b"/segment/" in key and value:
            decode_segment(opened_chunk(key, value), labels)
    return set(labels.items)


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

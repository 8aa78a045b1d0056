import json
import random

import pytest

from basketwatch_stream.client import Client
from tests import oracle
from tests.processes import eventually
from tests.samples import known_feeds, tagged_orders, with_tag

BY_SETTINGS = {}
for each in known_feeds().values():
    BY_SETTINGS.setdefault(json.dumps([each["blocks"], each.get("input")]), []).append(each)


@pytest.mark.parametrize("cases", BY_SETTINGS.values(), ids=lambda cases: cases[0]["name"])
def test_every_known_feed_gives_its_answer_in_any_order_on_any_partition(deploy, cases):
    kafka = deploy(blocks=with_tag(cases[0]["blocks"]), input=cases[0].get("input", {}))
    rng = random.Random(0)
    kafka.start_worker()
    feeds = [(case, *pair) for case in cases for pair in tagged_orders(case).items()]
    shares = [[], [], []]
    for _, _, feed in feeds:
        partitions = rng.choice([[0], [0, 1, 2]])
        for message in feed:
            shares[rng.choice(partitions)].append(message)
    for partition, share in enumerate(shares):
        # Dated after the rest, so that it is handed in after them.
        last = {"store": "1", "time": "2025-01-01", "items": ["x"]}
        last |= {"feed": "last", "after": {"store": "1", "at": "2025-01-01", "sku": "x"}}
        kafka.produce("baskets", [*share, last], partition)

    with Client(kafka.broker, kafka.config) as client:
        eventually(lambda: client.ask(where={"feed": "last"})["baskets"] == len(shares))
        for case, tag, _ in feeds:
            answer = client.ask(case["request"], where={"feed": tag})
            assert oracle.keyed(answer["rows"]) == oracle.keyed(case["expect"]["rows"]), tag
            assert answer["baskets"] == case["expect"]["baskets"], tag
    strays = [tag for case, tag, _ in feeds if case["name"].startswith("abandoned")]
    eventually(lambda: len(kafka.messages("rejected")) >= len(strays))
    reasons = {each["id"]: each["reason"] for each in kafka.messages("rejected")}
    # A void is reported too if its block closes before its sale is read from another partition.
    faults = [reason for reason in reasons.values() if "matched no sale" not in reason]
    assert len(faults) == sum(case["expect"]["rejected"] for case, _, _ in feeds) - len(strays)
    assert len(reasons) >= len(faults) + len(strays)

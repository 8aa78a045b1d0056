"""The worker, `add`, `load` and `mine FILE` count an untidy feed alike, and as brute force does."""

import csv
import json
import random

import pytest

import basketwatch as bw
from tests import oracle
from tests.kafka.deployment import toml
from tests.processes import eventually, run, write_feed
from tests.samples import ITEMS, random_feed

SETTINGS = {"blocks": {"context": ["store"]}, "input": {"items": "lines[].sku"}}
QUANTITIES = [[1], [1], [1], [2], [0.5], [0], [-1], [1, -1], [2, -1]]  # of one item's lines
EVERYTHING = {"kind": "itemsets", "min_count": 1}


def untidy_feed(rng):
    """Edits, voids and split baskets, with returns among the lines and some messages twice."""
    feed = [each for each in random_feed(rng, sizes=(3, 10, 120)) if each["items"]]
    feed += rng.sample(feed, len(feed) // 10)
    for at, message in enumerate(feed):
        own = random.Random(f"{message['id']}")  # a table adds up the lines of a basket's messages
        kinds = {item: own.choice(QUANTITIES) for item in ITEMS}
        feed[at] = {
            **message,
            "lines": [{"sku": i, "quantity": n} for i in message["items"] for n in kinds[i]],
            "items": [item for item in message["items"] if sum(kinds[item]) > 0],  # for the oracle
        }
    return rng.sample(feed, len(feed))


def write_table(path, feed):
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "time", "store", "lines[].sku", "quantity", "version", "void"])
        for each in feed:
            sale = each["id"], each["time"], each["store"]
            marks = each.get("version"), each.get("void")
            table.writerows([*sale, *line.values(), *marks] for line in each["lines"])
    return path


@pytest.mark.parametrize("seed", range(2))
def test_every_way_in_gives_the_same_baskets(seed, deploy, new_store, tmp_path):
    rng = random.Random(seed)
    feed = untidy_feed(rng)
    expected = oracle.answer([items for *_, items in oracle.purchases(feed)], EVERYTHING)

    store = new_store(**SETTINGS)
    for first in range(0, len(feed), 97):
        store.add(feed[first : first + 97])
    assert oracle.keyed(store.query(EVERYTHING)) == expected

    (tmp_path / "basketwatch.toml").write_text(toml(SETTINGS))
    for file in write_feed(tmp_path / "a.jsonl", feed), write_table(tmp_path / "a.csv", feed):
        run("load", file, "--data", file.suffix[1:], cwd=tmp_path)
        with bw.open(tmp_path / file.suffix[1:], read_only=True) as loaded:
            assert oracle.keyed(loaded.query(EVERYTHING)) == expected
        asked = "--kind", "itemsets", "--min-count", 1, "--format", "json"
        mined = json.loads(run("mine", file, *asked, cwd=tmp_path).stdout)
        assert oracle.keyed(mined["rows"]) == expected

    kafka = deploy(**SETTINGS)
    kafka.start_worker()
    for partition in range(3):
        kafka.produce("baskets", feed[partition::3], partition)
    eventually(lambda: oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == expected)

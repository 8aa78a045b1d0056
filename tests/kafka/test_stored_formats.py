"""What each format's release wrote opens whole."""

import base64
import json
import shutil
from pathlib import Path

import pytest

import basketwatch as bw
from basketwatch.log.packing import FORMAT
from tests import oracle
from tests.processes import json_lines, run
from tests.stored.make import FORGOTTEN, SETTINGS

EVERYTHING = {"kind": "itemsets", "support": 0.02}


@pytest.fixture(params=range(1, FORMAT + 1))
def kept(request, tmp_path):
    archive = Path(__file__).parents[1] / "stored" / f"format-{request.param}.tar.gz"
    shutil.unpack_archive(archive, tmp_path / "kept", filter="data")
    return tmp_path / "kept"


def feed_of(kept):
    return json_lines((kept / "feed.jsonl").read_text())


def expected(kept, forgotten=True):
    purchases = oracle.purchases(feed_of(kept))
    left = [p[2] for p in purchases if not (forgotten and oracle.selects(FORGOTTEN, *p[:2]))]
    return oracle.answer(left, EVERYTHING)


def test_stores_open_and_still_know_their_baskets(kept):
    for name in ("embedded", "worker"):
        with bw.open(kept / name, read_only=True) as store:
            assert oracle.keyed(store.query(EVERYTHING)) == expected(kept)
    with bw.open(kept / "embedded") as store:
        windows = list(store.emitted("windows"))
        store.add([])
        assert list(store.emitted("windows")) == windows != []
        store.add(feed_of(kept))
        assert oracle.keyed(store.query(EVERYTHING)) == expected(kept, False) != expected(kept)


def test_a_worker_rebuilds_from_the_topics_and_refuses_a_newer_format(kept, deploy):
    kafka = deploy(**SETTINGS)
    kafka.create("baskets")
    kafka.produce("baskets", feed_of(kept))
    for role in ("settings", "blocks"):
        kafka.create(role, **{"cleanup.policy": "compact"})
        pairs = json.loads((kept / f"{role}.json").read_text())
        kafka.produce_keyed(role, [(k.encode(), v and base64.b64decode(v)) for k, v in pairs])
    worker = kafka.start_worker()
    assert oracle.keyed(kafka.ask(EVERYTHING)["rows"]) == expected(kept)
    assert "ERROR" not in worker.output()

    kafka.produce_keyed("blocks", [(f"{FORMAT + 1}/watermark".encode(), b"1")])
    assert worker.process.wait(60) == 2
    assert f"format {FORMAT + 1}" in run(*kafka.worker_arguments("new"), status=2).stderr

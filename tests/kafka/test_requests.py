import json
import time
from urllib.error import HTTPError

import pytest

from basketwatch_stream.broker import free_port
from tests.kafka.deployment import ask_over_http
from tests.processes import eventually
from tests.samples import messages


def test_an_answer_of_over_100_000_rows_must_be_asked_for(deploy):
    kafka, port = deploy(), free_port()
    kafka.start_worker(web_port=port)
    kafka.produce("baskets", messages([range(17), *["ab"] * 29], "2024-03-04"))
    kafka.wait_for(baskets=30)
    assert "more than 100,000 rows; give top" in kafka.ask({})["error"]
    with pytest.raises(HTTPError) as refused:
        ask_over_http(port, kind="itemsets")
    assert "more than 100,000 rows" in json.load(refused.value)["error"]
    assert len(kafka.ask({"kind": "itemsets", "top": "all"})["rows"]) == 2**17 - 1 + 3


def test_a_request_that_has_waited_too_long_is_not_run(deploy):
    kafka = deploy()
    kafka.create("queries")
    for id_, minutes in {"old": 120, "recent": 9}.items():
        kafka.produce("queries", [{"id": id_}], time_ms=int(1000 * (time.time() - 60 * minutes)))
    kafka.start_worker()
    eventually(lambda: len(kafka.messages("answers")) == 2)
    answers = {each["id"]: each for each in kafka.messages("answers")}
    assert "expired: its record is older than kafka.request_expiry (10m)" in answers["old"]["error"]
    assert answers["recent"]["status"] == "ok"

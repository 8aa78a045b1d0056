import json
import re

import pytest

from basketwatch.baskets.segment import Labels
from basketwatch.settings import resolve_settings
from basketwatch.sources import decoder
from basketwatch.sources.python_objects import batches_of

GOOD = {"id": "good", "time": "2024-03-04T10:00:00Z", "store": 1, "items": [1, 0]}


def without(field):
    return {name: value for name, value in GOOD.items() if name != field}


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "not JSON"),
        (b'{"id": 2, "items": [', "not JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b"[" * 2000 + b"]" * 2000, "not JSON"),
        (b"[" * 1000 + b"]" * 1000, "not a JSON object"),
        ({**GOOD, "note": "x" * 2**20}, "larger than the limit"),
        (without("time"), "time is missing"),
        (without("items"), "items is missing"),
        (without("store"), "store is missing"),
        ({**GOOD, "time": "04/03/2024"}, "neither ISO 8601"),
        (b'{"store": 1, "items": [1], "time": ' + b"[" * 1010 + b"]" * 1010 + b"}", "time a list"),
        ({**GOOD, "time": True}, "neither ISO 8601"),
        ({**GOOD, "time": 1e300}, "time 1e+300"),
        ({**GOOD, "time": 1709546400000000}, "set input.fine_epochs"),
        ({**GOOD, "time": "0001-01-01"}, "time '0001-01-01'"),
        ({**GOOD, "time": "2099-01-01"}, "more than a day ahead"),
        ({**GOOD, "items": "milk"}, "items must be a list"),
        ({**GOOD, "items": None}, "items must be a list"),
        ({**GOOD, "items": [True]}, "not True"),
        ({**GOOD, "items": [None]}, "not null"),
        ({**GOOD, "items": [1.5]}, "not 1.5"),
        ({**GOOD, "items": [""]}, "must not be empty"),
        ({**GOOD, "items": [{"sku": 1}]}, "not an object"),
        ({**GOOD, "items": ["x" * 1001]}, "limit of 1,000 characters"),
        ({**GOOD, "items": list(range(10_001))}, "limit of 10,000 items"),
        ({**GOOD, "id": [1]}, "id must be text"),
        ({**GOOD, "store": True}, "store must be text"),
        ({**GOOD, "store": {"id": 1}}, "store must be text"),
        ({**GOOD, "version": "new"}, "version must be a whole number"),
        ({**GOOD, "version": 2**63}, "version must be a whole number"),
        ({**GOOD, "void": "yes"}, "void must be true or false"),
        ({**GOOD, "id": "\ud800"}, "cannot be written as JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_kept_with_its_reason_and_the_feed_goes_on(new_store, message, reason):
    store = new_store(blocks={"context": ["store"]})
    intake = store.add([GOOD, message, None, {**GOOD, "id": "next"}])
    (rejected,) = store.emitted("rejected")
    assert reason in rejected["reason"]
    assert rejected["source"]["line"] == 2
    assert (intake.accepted, intake.rejected, store.query().baskets) == (2, 1, 2)


def rejection_of(store, message):
    store.add([message])
    return list(store.emitted("rejected"))[-1]


def test_only_the_fields_that_are_read_are_copied(new_store):
    store = new_store(input={"items": "order.lines[].sku"})
    order = {"lines": [{"sku": "tea", "quantity": 1, "giftcard": "77"}], "email": "a@example.com"}
    rejected = rejection_of(store, {"id": 1, "card": "4111", "order": order})
    assert json.loads(rejected["value"]) == {
        "id": 1,
        "order": {"lines": [{"sku": "tea", "quantity": 1}]},
    }


@pytest.mark.parametrize(
    "message",
    [
        json.dumps(json.dumps({**GOOD, "card": "4111"})),
        [{**GOOD, "card": "4111"}],
        {**GOOD, "items": [{"sku": 1, "card": "4111"}]},
        {**GOOD, "store": {"card": "4111"}},
        {**GOOD, "time": {"card": "4111"}},
        {**GOOD, "items": '[{"sku": 1, "card": "4111'},
        ["4111"],
    ],
)
def test_card_data_is_left_behind_wherever_a_misshapen_message_has_it(new_store, message):
    rejected = rejection_of(new_store(), message)
    assert "4111" not in rejected["value"] + rejected["reason"]


SALE = json.dumps({**GOOD, "card": "4111", "mail": "zoë@example.com"}, ensure_ascii=False)


@pytest.mark.parametrize(
    "value",
    [
        SALE[:-2].encode(),
        SALE.replace("}", ",}").encode(),
        SALE.encode("latin-1"),
        SALE.encode("utf-16"),
        b"\0\0\0\0\7" + SALE.encode(),
        json.dumps(SALE[:-2]).encode(),
        b'"4111 zoe@example.com"',
        b"4111",
    ],
)
def test_what_does_not_parse_is_reported_by_its_place_and_size_alone(new_store, value):
    rejected = rejection_of(new_store(), value)
    assert (rejected["value"], rejected["size"], rejected["source"]["line"]) == ("", len(value), 1)
    assert not re.search("4111|example", rejected["reason"])


def test_a_value_is_cut_at_64_kb(new_store):
    long = rejection_of(new_store(), {"id": "é" * 40_000})
    assert (long["value"], long["truncated"]) == ('{"id":"' + "é" * 32_764, True)


def test_at_the_limit_of_contexts_only_the_stored_ones_are_let_in(monkeypatch):
    monkeypatch.setattr(decoder, "MAX_CONTEXTS", 2)
    reader = decoder.Decoder(resolve_settings({"blocks": {"context": ["store"]}}))
    stored = Labels().contexts

    def decode(*stores):
        (batch,) = batches_of({**GOOD, "store": store} for store in stores)
        return reader.decode(batch, 2**60, stored_contexts=stored)

    stored.encode([("a",)])
    assert decode("b").rejected == []
    stored.encode([("b",)])
    decoded = decode("c", "a", "c", "b")
    assert decoded.segment.baskets.size == 2
    assert [each["source"]["line"] for each in decoded.rejected] == [1, 3]
    assert "limit of 2 distinct contexts" in decoded.rejected[0]["reason"]
    assert "blocks.context (store)" in decoded.rejected[0]["reason"]
    assert reader.labels.contexts.labels == [("b",), ("a",)]

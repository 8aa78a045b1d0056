"""The recipes of docs/feeds.md, with the page's own settings and messages."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.samples import arrival_orders, blocks

PAGE = Path(__file__).parents[2] / "docs" / "feeds.md"
SQUARE, SHOPIFY, DEBEZIUM = map(tomllib.loads, blocks(PAGE, "toml"))
ORDER, WEBHOOK, EVENT = map(json.loads, blocks(PAGE, "json"))


@pytest.fixture
def outcome(new_store):
    """The items of the one basket that a feed leaves in any order, and how many it rejects."""

    def of(config, feed):
        found = set()
        for order in arrival_orders(feed):
            store = new_store(**config)
            rejected = sum(store.add([message]).rejected for message in order)
            result = store.query(kind="maximal")
            assert result.baskets == len(result) <= 1
            found.add((*(item for row in result for item in row["items"]), rejected))
            store.close()
        (only,) = found
        return only

    return of


def test_square_orders(outcome):
    later = {**ORDER, "updated_at": "2024-03-04T10:00:05.900Z"}
    draft = {**ORDER, "state": "DRAFT", "updated_at": ORDER["created_at"]}
    returned = {name: value for name, value in later.items() if name != "line_items"}
    returned |= {"id": "CAISE2", "returns": [{"return_line_items": ORDER["line_items"]}]}
    assert outcome(SQUARE, [draft, ORDER, returned]) == ("LATTE12", "Soup of the day", 0)
    edited = {**later, "line_items": ORDER["line_items"][:1]}
    assert outcome(SQUARE, [ORDER, edited]) == ("LATTE12", 0)
    assert outcome(SQUARE, [ORDER, {**later, "state": "CANCELED"}]) == (0,)


def test_shopify_orders(outcome):
    shirt, cap, wrap = WEBHOOK["line_items"]
    edited = {**WEBHOOK, "line_items": [shirt, {**cap, "current_quantity": 0}, wrap]}
    assert outcome(SHOPIFY, [WEBHOOK, edited]) == ("CAP", "Gift wrap", "TEE-M", 0)
    edited["updated_at"] = "2024-03-04T09:30:00-06:00"  # later, though it sorts earlier as text
    assert outcome(SHOPIFY, [WEBHOOK, edited]) == ("Gift wrap", "TEE-M", 0)
    cancelled = {**edited, "cancelled_at": edited["updated_at"]}
    assert outcome(SHOPIFY, [WEBHOOK, edited, cancelled]) == (0,)


def test_line_rows_in_a_debezium_envelope(outcome):
    tea = EVENT["after"]
    jam = {**EVENT, "op": "r", "after": {**tea, "line_id": 902, "sku": "jam"}}
    assert outcome(DEBEZIUM, [EVENT, jam, jam]) == ("jam", "tea", 0)
    assert outcome(DEBEZIUM, [EVENT, {**jam, "after": {**jam["after"], "quantity": -1}}]) == (
        "tea",
        0,
    )
    for change, items in (({"sku": "oat"}, ("oat", "tea")), ({"quantity": 0}, ("tea",))):
        update = {**EVENT, "op": "u", "before": tea, "after": {**tea, **change}}
        assert outcome(DEBEZIUM, [EVENT, update]) == (*items, 0)

    delete = {**EVENT, "op": "d", "before": tea, "after": None}
    assert outcome(DEBEZIUM, [EVENT, jam, delete]) == (0,)
    voidless = {k: v for k, v in DEBEZIUM["input"].items() if not k.startswith("void")}
    assert outcome({**DEBEZIUM, "input": voidless}, [EVENT, jam, delete]) == ("jam", "tea", 1)


def test_a_rejected_envelope_keeps_the_fields_that_are_read_and_no_other(new_store):
    row = {**EVENT["after"], "sold_at": "soon"}
    intake = new_store(**DEBEZIUM).add([{**EVENT, "after": {**row, "card": "4111"}}])
    del row["line_id"]
    assert json.loads(intake.first_rejected["value"]) == {"op": "c", "before": None, "after": row}

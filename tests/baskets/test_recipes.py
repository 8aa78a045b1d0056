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


def change(lsn, op, before, after):
    return {"op": op, "before": before, "after": after, "source": {"lsn": lsn}}


def test_debezium_inserts_updates_and_deletes_single_lines(outcome):
    tea, lsn = EVENT["after"], EVENT["source"]["lsn"]
    jam = {**tea, "line_id": 902, "sku": "jam"}
    read = change(lsn - 1, "r", None, jam)
    assert outcome(DEBEZIUM, [EVENT, read, read]) == ("jam", "tea", 0)
    for edit, items in (({"sku": "oat"}, ("jam", "oat")), ({"quantity": "0.000"}, ("jam",))):
        update = change(lsn + 1, "u", tea, tea | edit)
        assert outcome(DEBEZIUM, [EVENT, read, update]) == (*items, 0)

    delete = change(lsn + 1, "d", tea, None)
    assert outcome(DEBEZIUM, [EVENT, read, delete]) == ("jam", 0)
    assert outcome(DEBEZIUM, [EVENT, delete]) == (0,)
    assert outcome(DEBEZIUM, [EVENT, delete, change(lsn + 2, "c", None, tea)]) == ("tea", 0)


@pytest.mark.parametrize(
    ("cells", "setting"),
    [
        ({"sold_at": 19786}, "time.precision.mode"),
        *(
            ({"quantity": each}, "decimal.handling.mode")
            for each in ("AQ==", "A+g=", "D0JA", "1e10", "+123", {"scale": 0, "value": "AQ=="})
        ),
    ],
)
def test_debezium_days_and_base64_decimals_are_refused_by_name(new_store, cells, setting):
    intake = new_store(**DEBEZIUM).add([{**EVENT, "after": EVENT["after"] | cells}])
    assert setting in intake.first_rejected["reason"]
    assert setting in PAGE.read_text()


def test_a_rejected_envelope_keeps_the_fields_that_are_read_and_no_other(new_store):
    row = {**EVENT["after"], "sold_at": "soon"}
    intake = new_store(**DEBEZIUM).add([{**EVENT, "after": {**row, "card": "4111"}}])
    kept = change(EVENT["source"]["lsn"], "c", None, row)
    assert json.loads(intake.first_rejected["value"]) == kept

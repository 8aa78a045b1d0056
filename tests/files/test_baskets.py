"""How rows become baskets."""

import json

import numpy as np
import pandas
import pytest

from basketwatch.settings import resolve_settings
from basketwatch.sources.files import FileOptions, read_messages, verdicts


def test_messages_have_the_shape_of_the_settings_and_flags_only_choose_columns(files):
    names = {"id": "order.id", "time": ["Day", "At"], "items": "sku", "context": {"region": "Land"}}
    config = {"blocks": {"context": ["region"]}, "input": names}
    text = "Bon,Wann,Artikel,Land,Till No,Card\n1,2024-03-04 10:00,tea,,3,4111\n"
    flags = {"id_column": "bon", "time_column": ("Wann",), "item_column": "Artikel"}
    assert files.messages(text, config, **flags) == [
        {"order.id": "1", "Day": "2024-03-04", "At": "10:00:00"}
        | {"Land": "", "till": "3", "sku": ["tea"]}
    ]


def test_only_quantities_of_zero_or_less_are_left_out(files):
    bought = ["1", "0.5", "0,5", "1.234,5", "1 000", "2 kg", "1e2", ""]
    others = ["0", "-1", "0,00", "-0,5", "−2", "(3)", "4-"]
    text = "id;item;Qty\n" + "".join(f"1;x{each};{each}\n" for each in bought + others)
    assert files.baskets(text) == [sorted(f"x{each}" for each in bought)]
    assert files.coded(text).skipped == []
    assert len(files.baskets(text, {"input": {"quantity": False}})[0]) == len(bought + others)


def test_a_file_of_returns_has_no_baskets(files):
    assert files.baskets("id,item,qty\n1,tea,-1\n") == []


def test_excluded_items_go_when_mining_and_stay_in_messages(files):
    text = "id,time,item\n1,2024-03-04,BAG\n2,2024-03-04,7\n2,2024-03-04,tea\n"
    config = {"input": {"exclude": ["BAG", 7]}}
    assert files.baskets(text, config) == [["tea"]]
    assert files.coded(text, config).labels == ["tea"]
    assert [message["items"] for message in files.messages(text, config)] == [["BAG"], ["7", "tea"]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1,2,3\n2\n\n3 ,1,,\n", {}),
        ("1 2 3\n2\n3 1\n", {}),
        ("1/2/3\n2\n3/1\n", {"item_separator": "/", "layout": "baskets"}),
        ("id,items\na,1|2|3\nb,2\nc,3|1\n", {}),
        ("tid,items\na,1 2 3\nb,2\nc,3 1\n", {}),
        ('id,items\na,"1, 2, 3"\nb,2\nc,"3,1"\n', {}),
        ("id,items\na,1,2,3\nb,2\nc,3,1\n", {}),
        ("id;items\na;['1', '2', '3']\nb;[2]\nc;[\"3\", \"1\"]\n", {}),
        ("id,item\na,1+2+3\nb,2\nc,3+1\n", {"item_separator": "+"}),
        ("Item(s),Item 1,Item 2,Item 3\n3,1,2,3\n1,2,,\n2,3,1\n", {}),
    ],
)
def test_one_basket_a_row_is_read_in_each_spelling(files, text, options):
    assert files.baskets(text, **options) == [["1", "2", "3"], ["2"], ["1", "3"]]


def test_a_fimi_file_gives_arrays_that_a_kernel_can_take(files):
    read = files.coded(files.save("# two baskets\n07 7 \n7\t9 \r\n", "even.dat"))
    assert (sorted(read.labels), read.skipped) == (["07", "7", "9"], [(1, "the row is a comment")])
    assert read.starts.tolist() == [0, 2, 4]
    assert [read.labels[code] for code in read.items] == ["07", "7", "7", "9"]
    assert (read.starts.dtype, read.items.dtype) == (np.int64, np.uint32)
    assert read.items.flags.c_contiguous
    assert read.items.flags.writeable


@pytest.mark.parametrize("name", ["sales.dat", "sales.txt"])
@pytest.mark.parametrize("title", ["# Sales", "# Sales, March", "# Sales; March | all"])
def test_a_comment_does_not_choose_the_separator_of_the_rows_below(files, name, title):
    path = files.save(f"{title}\n1 2 3\n2\n", name)
    assert files.baskets(path) == [["1", "2", "3"], ["2"]]
    assert files.coded(path).skipped == [(1, "the row is a comment")]


BARE = "milk,green tea\njam\nmilk,jam,bread\ngreen tea\n"


@pytest.mark.parametrize(
    ("name", "title", "rows", "lines"),
    [
        ("a.csv", "March sales\n\n", BARE, [1]),
        ("a.csv", "\nMarch sales,,\nExported,2024-04-01,\n,,\n", BARE, [2, 3]),
        ("a.dat", "Sales of March 2024\n", "1 2\n2 3 4\n1\n", [1]),
    ],
)
def test_a_title_with_no_header_below_it_is_reported_and_left_out(files, name, title, rows, lines):
    clean, titled = files.baskets(files.save(rows, name)), files.save(title + rows, name)
    assert files.baskets(titled) == clean
    assert files.coded(titled).skipped == [(line, "the row is a title") for line in lines]
    assert files.warnings == []


def test_a_first_row_that_only_may_be_a_title_is_counted_with_a_warning(files):
    assert files.baskets("March sales\n" + BARE)[0] == ["March sales"]
    [warning] = files.warnings
    assert "line 1, 'March sales', is counted as a basket; if it is a title" in warning


@pytest.mark.parametrize(
    "text", ["jam\n\n" + BARE, "figs,nuts\n\n" + BARE.replace("\n", "\n\n"), "a\n\nb\nc,d\n"]
)
def test_a_gap_alone_does_not_make_a_title(files, text):
    assert len(files.baskets(text)) == len(list(filter(None, text.splitlines())))
    assert files.warnings == []


def test_without_an_id_column_each_row_is_a_message_without_an_id(files):
    assert files.entries("time,items\n2024-03-04,a|b\n2024-03-04,a|b\n") == [
        (line, {"time": "2024-03-04T00:00:00", "items": ["a", "b"]}, None) for line in (2, 3)
    ]


def test_items_go_out_as_lines_when_the_settings_expect_lines(files):
    config = {"input": {"items": "order.lines[].sku"}}
    [message] = files.messages(
        "id,time,sku\n1,2024-03-04,b\n1,2024-03-04,a\n", config, item_column="sku"
    )
    assert message["order.lines"] == [{"sku": "a"}, {"sku": "b"}]


@pytest.mark.parametrize("path", ["skus[]", "lines[].sku | name", "parcels[].lines[].product.sku"])
def test_a_table_can_be_loaded_into_a_store_whose_feed_has_any_shape(files, new_store, path):
    store, table = new_store(input={"items": path}), files.save("id,time,x\n1,2024-03-04,tea\n")
    store.load(read_messages(table, store.settings, FileOptions(item_column="x"), coded=True))
    assert store.query(kind="itemsets").columns()["items"] == [["tea"]]


def test_naming_the_only_sheet_gives_its_baskets_the_same_ids(files):
    path = files.folder / "sales.xlsx"
    sales = pandas.DataFrame({"time": ["2024-03-04"], "items": ["tea"]})
    sales.to_excel(path, sheet_name="Sales", index=False)

    def origins(**options):
        batches = read_messages(path, resolve_settings(None), FileOptions(**options), print)
        return [batch.origin for batch in batches]

    assert origins(sheet="Sales") == origins() != []


@pytest.mark.parametrize(
    ("time", "size"), [("2999-01-01", 1), ("2024-03-04", 10_001)], ids=["future", "large"]
)
def test_a_table_mined_whole_is_not_held_to_the_limits_of_a_store(files, time, size):
    text = "id,time,item\n1,2024-03-04,tea\n" + "".join(f"2,{time},i{n}\n" for n in range(size))
    assert [len(basket) for basket in files.baskets(text)] == [1, size]
    assert files.coded(text).skipped == []


@pytest.mark.parametrize("quantity", ["2", " 2 ", "0.0", "-1e-2", "", "nan", "inf", "some"])
def test_a_quantity_means_the_same_in_a_table_and_in_a_message(files, quantity):
    rows = [{"id": 1, "sku": "tea", "quantity": "1"}, {"id": 1, "sku": "jam", "quantity": quantity}]
    table = pandas.DataFrame(rows).to_csv(index=False)
    messages = files.save("\n".join(map(json.dumps, rows)), "a.jsonl")
    config = {"input": {"items": "sku"}}
    assert files.baskets(table) == files.baskets(messages, config)
    assert len(files.coded(table).skipped) == len(files.coded(messages, config).skipped)


def test_each_cell_gets_its_own_verdict_however_many_differ(files, monkeypatch):
    monkeypatch.setattr(verdicts, "_CELLS_AT_ONCE", 700)
    text = "id,item,qty\n" + "".join(f"{n},{n},{n if n % 3 else -n}'5 kg\n" for n in range(1, 5000))
    assert files.baskets(text) == [[str(n)] for n in range(1, 5000) if n % 3]

"""A table's version and void columns do what those fields do in messages."""

import json
import random

import duckdb
import pytest
import xlsxwriter

from basketwatch.errors import InputError
from basketwatch.sources.files import FileOptions, grouping, read_messages
from basketwatch.store import Store

HEADER = ("id", "time", "item", "version", "void")
DAY = "2024-03-04"
NO_VERSION = (
    "is not a whole number or an ISO 8601 time; if it is no version of the sale, set "
    "input.version to false"
)
ROWS = [
    ("edited", DAY, "old", 1, False),
    ("edited", DAY, "new", 2, False),
    ("edited", DAY, "newer", 2, False),
    ("voided", DAY, None, 1, True),
    ("voided", DAY, "gone", 1, False),
    ("restored", DAY, "gone", None, True),
    ("restored", DAY, "back", 1, None),
]


def as_csv(rows):
    return "".join(
        ",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows
    )


def saved(files, kind):
    path = files.folder / f"sales.{kind}"
    if kind == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([HEADER, *ROWS]):
                sheet.write_row(line, 0, row)
        return path
    text = files.save(as_csv([HEADER, *ROWS]))
    if kind == "parquet":
        duckdb.read_csv(str(text)).write_parquet(str(path))
    return path


def loaded(folder, *paths):
    with Store(folder / "data") as store:
        for path in paths:
            store.load(read_messages(path, store.settings, FileOptions()))
        rows = store.query({"kind": "maximal", "min_count": 1}).rows()
    return sorted(row["items"] for row in rows)


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_superseded_and_voided_rows_are_not_sales(files, kind):
    path, expected = saved(files, kind), [["back"], ["new", "newer"]]
    assert sorted(files.baskets(path)) == loaded(files.folder, path) == expected
    assert files.coded(path).skipped == []


def test_a_later_file_voids_a_sale_of_an_earlier_one(files):
    sales = files.save(f"id,time,item\n1,{DAY},tea\n2,{DAY},jam\n")
    voids = files.save(f"id,time,item,void\n1,{DAY},,yes\n", "voids.csv")
    assert loaded(files.folder, sales, voids) == [["jam"]]


@pytest.mark.parametrize("rows_at_once", [100, 10_000])
def test_random_rows_give_what_the_same_messages_give(files, monkeypatch, rows_at_once):
    monkeypatch.setattr(grouping, "ROWS_AT_ONCE", rows_at_once)
    pick = random.Random(2).randrange
    names = ("id", "time", "item", "version", "void", "quantity")
    rows = [
        (pick(60), f"{DAY}T1{2 * pick(2)}:00:00", pick(20), pick(-1, 2), not pick(9), pick(-1, 4))
        for _ in range(500)
    ]
    messages = [dict(zip(names, row, strict=True)) for row in rows]
    lines = "\n".join(json.dumps(each | {"lines": [each]}) for each in messages)
    expected = files.baskets(files.save(lines, "a.jsonl"), {"input": {"items": "lines[].item"}})
    assert len(expected) > 50
    assert sorted(files.baskets(as_csv([names, *rows]))) == sorted(expected)


def test_every_version_within_the_hour_goes_out_at_the_time_of_the_sale(files):
    rows = [(1, f"{DAY} 10:00", "a", 0, 0), (1, f"{DAY} 10:30", "a", 1, 1)]
    sale = {"id": "1", "time": f"{DAY}T10:00:00"}
    assert files.entries(as_csv([HEADER, *rows])) == [
        (2, sale | {"version": 0, "void": False, "items": ["a"]}, None),
        (3, sale | {"version": 1, "void": True, "items": []}, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "id,version,items\n1,0,a|b\n1,1,a|c\n2,0,b|c\n2,1,c|a\n",
        "id,void,items\n1,,a,c\n2,,a,b\n2,true\n3,,c,a\n",
        'id;version;items\n1;0;["a", "c"]\n2;0;["b"]\n2;1;[]\n3;0;["a", "c"]\n',
    ],
)
def test_a_basket_a_row_can_be_edited_with_no_times(files, text):
    assert (files.baskets(text), files.coded(text).skipped) == ([["a", "c"]] * 2, [])


def test_true_and_false_are_read_as_spreadsheets_spell_them(files):
    true = ["TRUE", "t", "Yes", "Y", "1", "1.0", "WAHR", "VRAI", " true "]
    false = ["FALSE", "f", "No", "N", "0", "0.0", "FALSCH", "FAŁSZ", ""]
    rows = [(at, DAY, "tea", "2.0", word) for at, word in enumerate(true + false)]
    voids = [message["void"] for message in files.messages(as_csv([HEADER, *rows]))]
    assert voids == [True] * len(true) + [False] * len(false)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (("jam", 0, "maybe"), 'the void "maybe" is not true or false'),
        ((None, 0, 2), 'the void "2" is not true or false'),
        (("jam", "1.5", 0), f'the version "1.5" {NO_VERSION}'),
        (("jam", "1.000", 0), f'the version "1.000" {NO_VERSION}'),
        (("jam", 2**63, 0), f'the version "{2**63}" {NO_VERSION}'),
        ((None, 1, 0), "the row has no item"),
        ((None, 0, 1), "the void matches no sale"),
    ],
)
def test_a_row_that_cannot_be_applied_is_reported(files, cells, reason):
    text = as_csv([HEADER, (1, DAY, "tea", 0, 0), (2, DAY, *cells)])
    assert (files.baskets(text), files.coded(text).skipped) == ([["tea"]], [(3, reason)])


def test_the_settings_name_the_columns_and_then_they_must_exist(files):
    config = {"input": {"version": "rev", "void": "cancelled"}}
    text = "id,item,Rev,Cancelled,void\n1,a,1,,x\n1,b,2,,x\n2,c,,,x\n2,,,y,x\n"
    assert files.baskets(text, config) == [["b"]]
    with pytest.raises(InputError, match=r"no column 'cancelled'.*void under \[input\]"):
        files.baskets("id,item,rev\n1,a,1\n", config)


@pytest.mark.parametrize(
    ("void_when", "sold", "voided"), [(["CANCELED", 9], "yes", "9"), ("set", "", "2024-03-05")]
)
def test_void_when_says_which_cells_void_a_basket(files, void_when, sold, voided):
    rows = [f"1,tea,{sold}", f"2,jam,{sold}", f"2,jam,{voided}"]
    text = "time,id,item,state\n" + "".join(f"2024-03-04,{row}\n" for row in rows)
    assert files.baskets(text, {"input": {"void": "state", "void_when": void_when}}) == [["tea"]]


def test_a_version_may_be_a_time(files):
    rows = ["1,tea,2024-03-04 12:00+02:00", "1,jam,2024-03-04T11:00Z", "1,figs,2024-03-04 09:00"]
    text = "time,id,item,updated\n" + "".join(f"2024-03-04,{row}\n" for row in rows)
    assert files.baskets(text, {"input": {"version": "updated"}}) == [["jam"]]


@pytest.mark.parametrize("name", ["sales.csv", "sales.jsonl"])
def test_fields_that_only_share_the_names_can_be_turned_off(files, name):
    rows = [("1", DAY, "tea", "v2.1", "Y"), ("1", DAY, "jam", "v2.2", "N")]
    lines = [json.dumps(dict(zip(HEADER, row, strict=True)) | {"items": [row[2]]}) for row in rows]
    path = files.save(as_csv([HEADER, *rows]) if name.endswith("csv") else "\n".join(lines), name)
    with pytest.raises(InputError, match=r"set input\.version to false"):
        files.baskets(path)
    assert files.baskets(path, {"input": {"version": False, "void": False}}) == [["jam", "tea"]]


@pytest.mark.parametrize("name", ["sales.csv", "sales.jsonl"])
def test_a_field_that_is_set_to_no_voids_nothing(files, name):
    marks = ["false", "0", "N", "", " ", "NULL", DAY]
    rows = [(f"r{at}", DAY, f"i{at}", 0, mark) for at, mark in enumerate(marks)]
    lines = [json.dumps(dict(zip(HEADER, row, strict=True)) | {"items": [row[2]]}) for row in rows]
    path = files.save(as_csv([HEADER, *rows]) if name.endswith("csv") else "\n".join(lines), name)
    kept = files.baskets(path, {"input": {"void_when": "set"}})
    assert sorted(kept) == [[f"i{at}"] for at in range(6)]


def test_a_column_that_is_turned_off_is_no_item_of_a_one_hot_table(files):
    text = "id,a,b,version,void\n1,Y,N,v2.1,N\n2,Y,Y,v2.1,Y\n3,N,Y,v2.2,N\n"
    off = {"input": {"version": False, "void": False}}
    assert files.baskets(text, off) == [["a"], ["a", "b"], ["b"]]

"""Item names come out as text: never as formulas, markup or control sequences."""

import csv
import io
import json
import unicodedata

import pytest

import basketwatch as bw
from basketwatch_stream.cli.printing import print_answer
from basketwatch_stream.cli.terminal import note, progress_bars
from tests.processes import run

NAMES = [
    *("=1+1", "+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", "a;=1+1;b", 'a",=1,"b', "a\n=1"),
    *("\x1b]0;title\x07", "\x9b2J", "\x7f\x08", "\u202eevil", "[bold]a[/bold]", ":smile:"),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with bw.open(tmp_path_factory.mktemp("store"), {"blocks": {"context": ["shop"]}}) as store:
        store.add({"time": "2024-03-04", "shop": name, "items": [name, "tea"]} for name in NAMES)
        yield store


@pytest.fixture
def printed(store, capsys):
    def print_(format_, **request):
        result = store.query(request)
        print_answer(request, result.header(), result, format_)
        return capsys.readouterr().out

    return print_


REQUESTS = [
    {"kind": "rules"},
    {"kind": "blocks"},
    {"kind": "locate", "antecedent": ["tea"], "consequent": ["=1+1"], "by": ["shop"]},
]


def controls(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} - {"\n"}


@pytest.mark.parametrize("format_", ["table", "csv", "json"])
@pytest.mark.parametrize("request_", REQUESTS, ids=lambda request: request["kind"])
def test_no_format_holds_a_control_character_or_loses_markup(printed, format_, request_):
    text = printed(format_, **request_)
    assert controls(text) == set()
    assert "[bold]a[/bold]" in text
    assert ":smile:" in text


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("request_", REQUESTS, ids=lambda request: request["kind"])
def test_no_cell_starts_a_formula_whatever_a_spreadsheet_splits_at(printed, separator, request_):
    rows = list(csv.reader(io.StringIO(printed("csv", **request_)), delimiter=separator))
    assert len(rows) == 1 + len(NAMES)
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_csv_and_json_give_the_names_back(printed):
    rows = csv.DictReader(io.StringIO(printed("csv")))
    assert sorted(json.loads(row["antecedent"])[0] for row in rows) == sorted(NAMES)
    rows = json.loads(printed("json"))["rows"]
    assert sorted(row["antecedent"][0] for row in rows) == sorted(NAMES)


def test_notes_and_progress_are_text_too(capsys):
    note("".join(NAMES))
    with progress_bars(transient=False) as bars:
        bars.add_task("[bold]a[/bold] :smile:")
    shown = capsys.readouterr().err
    assert controls(shown) == set()
    assert shown.count("[bold]a[/bold]") == shown.count(":smile:") == 2


def test_mine_rolls_up_and_writes_utf_8_whatever_the_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    (tmp_path / "basketwatch.toml").write_text('[catalogue]\nfile = "c.csv"\nlevels = ["kind"]\n')
    (tmp_path / "c.csv").write_text("item,kind\na,牛乳\nb,牛乳\n", encoding="utf-8")
    (tmp_path / "sales.csv").write_text("id,item\n1,a\n1,b\n2,b\n")
    flags = "--kind", "itemsets", "--level", "kind", "--format", "csv"
    assert run("mine", "sales.csv", *flags, cwd=tmp_path).stdout.endswith('"[""牛乳""]",2,1.0\n')


def test_csv_has_the_rows_of_the_table(tmp_path):
    (tmp_path / "feed.jsonl").write_text(run("generate", "--baskets", 2000, "--items", 60).stdout)
    run("load", "feed.jsonl", cwd=tmp_path)

    def counts(*command):
        text = run(
            *command,
            "--top",
            5,
            "--support",
            0.02,
            "--confidence",
            0.1,
            "--format",
            "csv",
            cwd=tmp_path,
        ).stdout
        return [row["count"] for row in csv.DictReader(text.splitlines())]

    heading, *rows = run(
        "query", "--top", 5, "--support", 0.02, "--confidence", 0.1, cwd=tmp_path
    ).stdout.splitlines()
    end = heading.index(" count") + len(" count")
    table = [row[:end].split()[-1].replace(",", "") for row in rows[:5]]
    assert counts("query") == counts("mine", "feed.jsonl") == table
    assert table != counts("query", "--sort", "count")

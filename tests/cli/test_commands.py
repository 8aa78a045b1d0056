import csv
import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import basketwatch as bw
from tests import oracle
from tests.processes import COMMAND, Service, eventually, json_lines, run, write_feed
from tests.samples import messages

SETTINGS = '[blocks]\ncontext = ["store"]\n[[monitor]]\nname = "chain"\nwindow = "2d"\n'
HOSTILE = ["=cmd()", "\x1b[2J[bold]"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A working folder with settings, a feed that is out of order, and that feed loaded."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "basketwatch.toml").write_text(SETTINGS)
    feed = [
        *messages([["milk", "bread"], ["milk"]], "2024-03-05", store="1"),
        "{broken",
        {"time": "2024-03-04", "store": "2", "items": HOSTILE},
    ]
    write_feed(folder / "feed.jsonl", feed)
    done = run("load", "feed.jsonl", cwd=folder)
    assert done.stdout == "3 messages loaded, 1 rejected\n"
    assert "feed.jsonl, line 3" in done.stderr
    return folder


def test_loading_a_file_again_changes_nothing(home):
    def state():
        commands = (["query"], ["watch", "windows"], ["watch", "rejected"])
        return [json_lines(run(*each, "--format", "json", cwd=home).stdout) for each in commands]

    (answer,), windows, rejected = before = state()
    assert (answer["baskets"], answer["through"]) == (3, "2024-03-06T00:00:00Z")
    assert [window["baskets"] for window in windows] == [1, 3]
    assert [each["source"] for each in rejected] == [{"file": "feed.jsonl", "line": 3}]
    run("load", "feed.jsonl", cwd=home)
    assert state() == before


def test_a_corrected_export_is_reported_and_replaces_its_blocks_or_nothing(tmp_path):
    def load(*words, **more):
        return run("load", *words, cwd=tmp_path, **more).stderr

    def stored():
        with bw.open(tmp_path / "basketwatch-data", read_only=True) as store:
            return oracle.keyed(store.query(kind="maximal", min_count=1))

    tables = {
        "a": ["1,2024-03-04 10:00,tea", "2,2024-03-04,figs", "3,2024-03-05,soup"],
        "b": ["1,2024-03-04 10:05,jam"],
        "new": ["1,2024-03-04 10:00,oat"],
        "bad": ["1,soon,oat"],
    }
    for name, rows in tables.items():
        (tmp_path / name).write_text("\n".join(["id,time,item", *rows]))
    write_feed(tmp_path / "x.jsonl", messages(["x"], "2024-03-04"))
    assert "--replace" not in load("a", "b")
    assert re.search(r"changed 1 stored basket\. .* --replace", load("new"))
    for files in (["bad"], ["x.jsonl", "new", "bad"]):
        assert "no basket was stored or replaced" in load(*files, "--replace", status=2)
    assert stored() == {("jam", "oat", "tea"): 1, ("figs",): 1, ("soup",): 1}
    assert "This changed or removed 2 stored baskets.\n" in load("new", "--replace")
    assert stored() == {("oat",): 1, ("soup",): 1}


def test_flags_override_a_request_and_reading_needs_no_settings_file(home, tmp_path):
    request = ["--request", '{"id": "q", "kind": "rules"}', "--kind", "maximal", "--from", "2024"]
    flags = ["--where", "store=1", "--where", "store=9", "--data", home / "basketwatch-data"]
    answer = json.loads(run("query", *request, *flags, "--format", "json", cwd=tmp_path).stdout)
    assert (answer["id"], oracle.keyed(answer["rows"])) == ("q", {("bread", "milk"): 1})


def test_item_names_stay_text_in_tables_and_csv(home):
    table = run("query", "--where", "store=2", cwd=home).stdout
    assert "\x1b" not in table
    assert "\\u001b[2J[bold]" in table
    printed = run("query", "--where", "store=2", "--format", "csv", cwd=home).stdout
    rows = list(csv.DictReader(printed.splitlines()))
    assert sorted(json.loads(row["antecedent"])[0] for row in rows) == sorted(HOSTILE)
    assert all(row["antecedent"][0] == row["consequent"][0] == "[" for row in rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("baskets.dat", "1 2\n1\n1 2 3\n"),
        ("baskets.csv", "receipt,item\na,1\na,2\nb,1\nc,1\nc,2\nc,3\n"),
        (
            "baskets.jsonl",
            '{"items":[1,2]}\n{"items":[1]}\n{"id":7,"items":[1,3]}\n{"id":7,"items":[2]}',
        ),
    ],
)
def test_mine_needs_no_store_and_no_times(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    flags = ["--kind", "itemsets", "--min-count", 2, "--format", "json"]
    rows = json.loads(run("mine", name, *flags, cwd=tmp_path).stdout)["rows"]
    assert oracle.keyed(rows) == {("1",): 3, ("2",): 2, ("1", "2"): 2}
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["query", "--support", "5"], "for 5% write 0.05"),
        (["query", "--support", "many"], "--support"),
        (["query", "--suport", "1"], "--suport"),
        (["query", "--where", "store"], "FIELD=VALUE"),
        (["query", "--request", "{"], "not JSON"),
        (["query", "--data", "nowhere"], "there is no store in nowhere"),
        (["query", "--config", "feed.jsonl"], "not valid TOML"),
        (["query", "--broker", "localhost"], "HOST:PORT"),
        (["query", "--broker", "127.0.0.1:99999"], "HOST:PORT"),
        (["query", "--kind", "\udcff"], "not UTF-8"),
        (["load", "missing.jsonl"], "missing.jsonl: there is no such file"),
        (["load", "feed.jsonl", "--data", "feed.jsonl"], "cannot use the store"),
        (["mine", "missing.dat"], "missing.dat"),
        (["query", "--support", "auto"], "needs top"),
        (["query", "--kind", "compare"], "baseline"),
        (["forget", "--where", "shop=1", "--yes"], "use one of: store"),
        (["generate", "--items", "0"], "items must be from 1"),
    ],
)
def test_bad_input_ends_with_status_2_and_one_line(home, arguments, cause):
    done = run(*arguments, cwd=home, status=2)
    assert cause in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_reader_that_stops_early_causes_no_error(tmp_path):
    (tmp_path / "long.dat").write_text(" ".join(map(str, range(15))))
    command = [*COMMAND, "mine", tmp_path / "long.dat", "--kind", "itemsets"]
    subprocess.run(command, capture_output=True, check=True)  # a first run may note its compiling
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_watch_follows_a_store_that_is_being_loaded(tmp_path):
    (tmp_path / "basketwatch.toml").write_text(SETTINGS)
    for day in ("2024-03-04", "2024-03-05"):
        write_feed(tmp_path / f"{day}.jsonl", messages(["ab"], day, store="1"))
    run("load", "2024-03-04.jsonl", cwd=tmp_path)
    watcher = Service(
        tmp_path / "watch.log", "watch", "windows", "--follow", ready="2024-03-05  chain"
    )
    try:
        run("load", "2024-03-05.jsonl", cwd=tmp_path)
        eventually(lambda: "2024-03-06  chain: 2 baskets" in watcher.output())
        assert watcher.output().count("baskets") == 2
    finally:
        watcher.stop()


def test_the_demo_shows_readable_rules_and_its_suggestions_run(tmp_path):
    done = run("demo", cwd=tmp_path)
    assert "155,485 baskets in 38,404 blocks" in done.stdout
    assert re.search(r"^DRY NOODLES/PASTA +PASTA SAUCE ", done.stdout, re.MULTILINE)
    suggestions = [line for line in done.stdout.splitlines() if "--data" in line]
    assert len(suggestions) == 3
    for line in suggestions:
        assert subprocess.run(
            line, shell=True, cwd=tmp_path, capture_output=True, check=True
        ).stdout


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout.strip() == project["version"]

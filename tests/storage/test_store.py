import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orjson
import pytest

import basketwatch as bw
from basketwatch.log.packing import FORMAT
from basketwatch.pipeline import advancing
from basketwatch.sources.python_objects import batches_of
from basketwatch.storage import cache, provenance
from basketwatch.storage.table import Table
from tests import oracle
from tests.samples import messages

BY_STORE = {"blocks": {"context": ["store"], "timezone": "Europe/Berlin"}}


@pytest.fixture
def folder(tmp_path):
    with bw.open(tmp_path, BY_STORE) as store:
        store.add(messages(["ab", "a"], "2024-03-04", store="1"))
    return tmp_path


def test_a_store_remembers_its_settings(folder):
    for config in (None, {"blocks": {"support": 0.5}}):
        with bw.open(folder, config) as store:
            assert store.query(where={"store": "1"}, to="2024-03-05").baskets == 2
            assert store.settings.blocks.timezone == "Europe/Berlin"


@pytest.mark.parametrize("has_data", [True, False])
def test_a_file_that_only_connects_leaves_the_other_settings(tmp_path, has_data):
    config = {"input": {"version": "rev"}, "monitor": [{"name": "chain"}], **BY_STORE}
    with bw.open(tmp_path, config) as store:
        store.add(messages(["ab"] * has_data, "2024-03-04", store="1"))
        first = store.settings
    with bw.open(tmp_path, {"kafka": {"prefix": "p"}}) as store:
        assert (store.settings.input, store.settings.monitor) == (first.input, first.monitor)
    with bw.open(tmp_path, {"security": {"tls": True}}) as store:
        assert (store.settings.kafka.prefix, store.settings.monitor) == ("p", first.monitor)
    with bw.open(tmp_path, BY_STORE) as store:
        assert (store.settings.input.version, store.settings.monitor) == ("version", ())


def test_merged_segments_give_their_room_back(tmp_path):
    def sales(day):
        return [{"time": f"2024-03-{day:02}", "items": [n, n % 97]} for n in range(5000)]

    with bw.open(tmp_path) as store:
        for day in range(1, 29):
            store.add(sales(day))
        live = sum(len(value) for _, value in store.relation.table.scan(""))
        files = [*tmp_path.rglob("*.log"), *tmp_path.rglob("*.sst")]
        assert sum(file.stat().st_size for file in files) < live + 1.1 * 2**20 < 2 * live


def test_a_reader_sees_one_moment_while_the_writer_replaces_its_files(tmp_path):
    writer, written = Table(tmp_path), []

    def write():
        for number in range(150):
            writer.write({f"n/{number:03}": b""})
            written.append(number)
            writer.compact("", "~")
            time.sleep(0.002)

    with closing(writer), ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            least = len(written)
            with closing(Table(tmp_path, read_only=True)) as reader:
                seen = [int(key) for key, _ in reader.scan("n/")]
            assert seen == list(range(max(least, len(seen))))
        writing.result()


def test_a_load_that_meets_a_bad_file_keeps_what_it_has_read(tmp_path):
    def batches():
        yield from batches_of(iter(messages(["ab", "a"], "2024-03-04")))
        raise bw.InputError("bad")

    with bw.open(tmp_path) as store, pytest.raises(bw.InputError, match="bad"):
        store.load(batches())
    with bw.open(tmp_path, read_only=True) as store:
        assert (store.query().baskets, store.query().through) == (2, None)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("blocks", "interval", "1w"),
        ("blocks", "context", []),
        ("blocks", "timezone", "UTC"),
        ("blocks", "day_starts", "04:00"),
        ("input", "scope", []),
    ],
)
def test_settings_that_conflict_with_the_data_are_refused(folder, section, key, value):
    with pytest.raises(bw.InputError, match=f"{section}.{key} is .*, but the data was stored with"):
        bw.open(folder, {section: {key: value}})
    bw.open(folder).close()


def test_settings_may_change_while_there_is_no_data(tmp_path):
    with bw.open(tmp_path, BY_STORE) as store:
        assert store.add(messages(["ab"], "2024-03-04")).rejected == 1
    with bw.open(tmp_path, {}) as store:
        assert store.add(messages(["ab"], "2024-03-04")).accepted == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": FORMAT + 1}, f"in format {FORMAT + 1}.*upgrade"),
        ({"writer": "a cluster"}, "written from a cluster"),
    ],
)
def test_a_newer_format_and_another_writers_store_are_refused(folder, change, message):
    table = Table(folder)
    assert table.get_json("about")["writer"] == provenance.EMBEDDED
    table.write({"about": orjson.dumps(table.get_json("about") | change)})
    table.close()
    with pytest.raises(bw.StoreError, match=message):
        bw.open(folder)


def test_one_writer_at_a_time_and_any_number_of_readers(folder):
    with bw.open(folder) as writer:
        writer.add(messages(["c"], "2024-03-04", store="2"))
        with pytest.raises(bw.StoreError, match="one writer at a time"):
            bw.open(folder)
        with bw.open(folder, read_only=True) as reader:
            assert reader.query().baskets == reader.query().baskets == 3
            with pytest.raises(bw.StoreError, match="reading only"):
                reader.add(messages(["d"], "2024-03-04", store="2"))
    with pytest.raises(bw.StoreError, match="closed"):
        writer.add(messages(["d"], "2024-03-04", store="2"))


def test_what_add_has_returned_from_survives_a_kill(folder):
    script = (
        "import os, sys, basketwatch as bw\n"
        "store = bw.open(sys.argv[1])\n"
        "store.add([{'id': 9, 'time': '2024-03-04', 'store': '1', 'items': ['new']}])\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == -9
    with bw.open(folder) as store:
        assert oracle.keyed(store.query(kind="maximal")) == {("a", "b"): 1, ("new",): 1}


def test_tiny_buffers_change_no_result(new_store, monkeypatch):
    monkeypatch.setattr(advancing, "MAX_LOOSE", 3)
    monkeypatch.setattr(cache, "MAX_BYTES", 1)
    store = new_store()
    for number in range(10):
        store.add(messages(["ab"] * 40, "2024-03-04", first_id=20 * number))
        assert len(list(store.relation.table.scan("summary/loose/"))) == (number + 1) % 3
    assert oracle.keyed(store.query(kind="maximal")) == {("a", "b"): 220}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"block": {}}, "did you mean 'blocks'"),
        ({"blocks": {"intervall": "1d"}}, "did you mean 'interval'"),
        ({"blocks": {"interval": "7h"}}, "divide a day"),
        ({"blocks": {"interval": "2d"}}, "divide a day"),
        ({"blocks": {"timezone": "Mars"}}, "not a zone name"),
        ({"blocks": {"grace": "soon"}}, "not a length of time"),
        ({"blocks": {"context": ["month"]}}, "cannot be called 'month'"),
        ({"monitor": [{"name": "m", "window": "36h"}]}, "whole number of 1d intervals"),
        ({"monitor": [{"name": "m", "by": ["store"]}]}, "unknown context field 'store'"),
        ({"monitor": [{"name": "m", "where": {"month": 13}}]}, "monitor 'm': month '13'"),
        ({"monitor": [{"name": "m"}, {"name": "m"}]}, "the same name"),
    ],
)
def test_a_bad_setting_names_the_cause(tmp_path, config, message):
    with pytest.raises(bw.InputError, match=message):
        bw.open(tmp_path, config)


def test_the_library_imports_nothing_of_kafka():
    script = (
        "import sys, basketwatch as bw\n"
        "[getattr(bw, name) for name in bw.__all__]\n"
        "sys.exit(bool({'faust', 'aiokafka'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

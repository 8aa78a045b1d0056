"""Faults of an embedded store, which has no topic to be rebuilt from."""

import os
import random
import signal
import subprocess
import sys
from itertools import count

import pytest

import basketwatch as bw
from tests import oracle
from tests.faults.sales import Sales
from tests.faults.trial import SETTINGS
from tests.kafka.deployment import toml
from tests.processes import run
from tests.samples import messages

KILLED_AT_A_WRITE = """
import itertools, os, sys
from basketwatch.storage.table import Table
from basketwatch_stream.cli import main
write, writes, fatal = Table.write, itertools.count(), int(sys.argv.pop(1))
Table.write = lambda *a, **k: os.kill(os.getpid(), 9) if next(writes) == fatal else write(*a, **k)
main()
"""


def contents(folder):
    with bw.open(folder, read_only=True) as store:
        found = oracle.keyed(store.query(kind="itemsets", min_count=1))
        return found, [list(store.emitted(topic)) for topic in ("windows", "alerts", "rejected")]


def test_an_interrupted_load_is_finished_by_running_it_again(tmp_path):
    sales = Sales(random.Random(1), 300)
    lines = (value for _ in range(10) for _, value in sales.next_day())
    (tmp_path / "sales.jsonl").write_bytes(b"\n".join(lines))
    (tmp_path / "basketwatch.toml").write_text(toml(SETTINGS))
    run("load", "sales.jsonl", "--data", "whole", cwd=tmp_path)
    expected = contents(tmp_path / "whole")
    assert expected[0] == sales.counts(0, 10)
    assert all(expected[1])

    for write in count(1, 3):  # while it reads, folds and monitors
        load = ["load", "sales.jsonl", "--data", f"killed-{write}"]
        command = [sys.executable, "-c", KILLED_AT_A_WRITE, str(write), *load]
        if subprocess.run(command, cwd=tmp_path).returncode != -signal.SIGKILL:
            break
        run(*load, cwd=tmp_path)
        assert contents(tmp_path / load[-1]) == expected
    assert write > 10


@pytest.mark.parametrize("pattern", ["*.sst", "MANIFEST*", "CURRENT"])
@pytest.mark.parametrize("harm", [os.remove, lambda file: file.write_bytes(b"x" * 999)])
def test_a_damaged_store_is_refused_and_left_as_it_is(tmp_path, pattern, harm):
    with bw.open(tmp_path) as store:
        store.add(messages(["ab"], "2024-03-04"))
    for file in (tmp_path / "relation").glob(pattern):
        harm(file)
    tables = set(tmp_path.rglob("*.sst"))
    with pytest.raises(bw.StoreError, match="is damaged"):
        bw.open(tmp_path)
    assert set(tmp_path.rglob("*.sst")) == tables

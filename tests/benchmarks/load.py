"""`basketwatch load` of a million-line CSV against pandas and pyfim, each as a whole process."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from basketwatch.sources.files import FileOptions, read_messages
from tests.benchmarks.datasets import daily_messages, journey
from tests.benchmarks.measure import check_same, heading, row, timed
from tests.processes import COMMAND

LINES = 1_000_000
SUPPORT = 0.01
RUNS = 4
# An installed package has its bytecode, as pandas does. The first run writes ours.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float

    def __str__(self):
        return f"{self.wall_s:.2f} s ({self.cpu_s:.2f} s)"

    def over(self, other):
        return f"{self.wall_s / other.wall_s:.2f}× ({self.cpu_s / other.cpu_s:.2f}×)"


def run(_folder):
    columns = ("load", "Tuned pandas", "Ratio", "Usual pandas", "Ratio", "Disk", "Of the JSON")
    heading("Loading a million lines: wall time (CPU time)", "File", "Baskets", *columns)
    for name, messages, context in _feeds():
        with tempfile.TemporaryDirectory() as scratch:
            row(name, *_race(Path(scratch), messages, context))


def _feeds():
    generator = QuestGenerator(Quest(seed=5))
    blocks = [generator.baskets(4000).to_lists() for _ in range(30)]
    yield "Quest T10I4, by day", map(json.loads, daily_messages(blocks, stores=50)), []
    yield "Complete Journey, products, by day", journey("product_id"), []
    yield "Complete Journey, categories, by store and day", journey(), ["store"]


def write_lines(path, messages):
    """The first million lines, as a till would export them."""
    lines = pandas.DataFrame(messages).explode("items").dropna().head(LINES)
    lines = lines.rename(columns={"id": "receipt", "items": "item"}).assign(quantity=1)
    lines["time"] = lines["time"].str.replace("T", " ").str.removesuffix("Z")
    lines.to_csv(path, index=False)
    return path


def _race(folder, messages, context):
    file, data = write_lines(folder / "lines.csv", messages), folder / "data"
    config = folder / "settings.toml"
    config.write_text(f"[blocks]\ncontext = {json.dumps(context)}\nsupport = {SUPPORT}\n")
    peer = [sys.executable, Path(__file__).with_name("plain_pandas.py"), file, str(SUPPORT)]
    commands = {
        "load": [*COMMAND, "load", file, "--data", data, "--config", config],
        "tuned": [*peer, "tuned"],
        "usual": [*peer, "usual"],
    }
    costs, printed = {name: [] for name in commands}, {}
    for _ in range(RUNS):  # in turns, so that a busy spell falls on all
        shutil.rmtree(data, ignore_errors=True)
        for name, command in commands.items():
            cost, printed[name] = _cost(command)
            costs[name].append(cost)
    disk_bytes = sum(each.stat().st_size for each in data.rglob("*") if each.is_file())

    with bw.open(data, read_only=True) as store:
        result = store.query(kind="itemsets")
        batches = read_messages(file, store.settings, FileOptions(), warn=lambda _: None)
        json_bytes = sum(len(value) + 1 for batch in batches for value in batch.values)
    for baskets, itemsets in (json.loads(printed[name]) for name in ("tuned", "usual")):
        check_same(result, itemsets)
        if result.baskets != baskets:
            raise SystemExit("basketwatch and its peer count different baskets")
    ours, *theirs = (Cost(*map(min, zip(*runs, strict=True))) for runs in costs.values())
    compared = [cell for cost in theirs for cell in (cost, cost.over(ours))]
    disk = f"{disk_bytes / 1e6:.1f} MB", f"{disk_bytes / json_bytes:.0%}"
    return f"{result.baskets:,}", ours, *compared, *disk


def _cost(command):
    before_s = _children_cpu_s()
    wall_s, printed = timed(
        subprocess.check_output, command, env=ENVIRONMENT, stderr=subprocess.PIPE
    )
    return Cost(wall_s, _children_cpu_s() - before_s), printed


def _children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

"""`mine`, `load` and `send` of each file format as whole processes, at two sizes."""

import json
import shutil
import tempfile
from pathlib import Path

import pandas

from basketwatch.mining.quest import Quest, QuestGenerator
from tests.benchmarks.datasets import daily_messages
from tests.benchmarks.measure import best, heading, row, times
from tests.kafka.deployment import Deployment
from tests.processes import real_broker, write_feed
from tests.processes import run as command

SIZES, DAYS, STORES = (9000, 90_000), 30, 50  # a sheet holds a million lines
_ITEMSETS = "--kind", "itemsets", "--support", "0.005", "--format", "json"


def run(_folder):
    sizes = " and ".join(f"{size:,}" for size in SIZES)
    heading(f"File formats, {sizes} baskets of ten lines", "File", "`mine`", "`load`", "`send`")
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as broker:
        small, large = (dict(_timings(broker, Path(scratch), size)) for size in SIZES)
    for name in small:
        pairs = zip(small[name], large[name], strict=True)
        row(name, *(f"{a:.2f} s, {b:.2f} s ({times(b / a)})" if a else "" for a, b in pairs))


def _timings(broker, folder, size):
    generator = QuestGenerator(Quest(seed=9))
    blocks = [generator.baskets(size // DAYS).to_lists() for _ in range(DAYS)]
    answers = []
    for file in _files(folder, list(map(json.loads, daily_messages(blocks, STORES)))):
        mine_s, mined = best(command, "mine", file, *_ITEMSETS, cwd=folder, runs=2)
        answers.append(json.loads(mined.stdout)["rows"])
        load_s = send_s = None
        if file.suffix != ".dat":  # it has no times
            load_s, _ = best(_load, file, runs=2)
            answers.append(json.loads(command("query", *_ITEMSETS, cwd=folder).stdout)["rows"])
            send_s, sent = best(Deployment(broker, folder, {}).run, "send", file, runs=2)
            if not sent.stdout.startswith(f"{size:,} messages"):
                raise SystemExit(f"{file.name}: not every basket was sent")
        if not answers[0] or any(rows != answers[0] for rows in answers):
            raise SystemExit(f"{file.name}: the formats disagree, or found nothing")
        yield "".join(file.suffixes), (mine_s, load_s, send_s)


def _load(file):
    shutil.rmtree(file.parent / "basketwatch-data", ignore_errors=True)
    command("load", file, cwd=file.parent)


def _files(folder, messages):
    yield write_feed(folder / "sales.jsonl", messages)
    yield write_feed(folder / "sales.dat", (" ".join(map(str, m["items"])) for m in messages))
    lines = pandas.DataFrame(messages).explode("items").rename(columns={"items": "item"})
    for suffix, save in {
        "csv": lines.to_csv,
        "csv.gz": lines.to_csv,
        "parquet": lines.to_parquet,
        "xlsx": lines.to_excel,
    }.items():
        save(folder / f"sales.{suffix}", index=False)
        yield folder / f"sales.{suffix}"

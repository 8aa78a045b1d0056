"""Loads and mines three public files as they are, and checks the results with pandas and pyfim."""

import json
import math
import tempfile
from fractions import Fraction

import pandas

from tests.benchmarks.measure import heading, pyfim, row
from tests.processes import run as command

SUPPORT = "0.01"
HOUR = pandas.Timedelta(hours=1)


def run(folder):
    if folder is None:
        print("\nThe job files needs --data")
        return
    heading(
        "Public files, checked with pandas and pyfim", "File", "Commands", "Baskets", "Itemsets"
    )
    for name, read, commands in [
        ("online_retail.csv.gz", _online_retail, (_mine, _load)),
        ("BreadBasket_DMS.csv", _bread_basket, (_mine, _load)),
        ("groceries.csv", _groceries, (_mine,)),  # it has no times
    ]:
        if not (folder / name).exists():
            row(name, "not in the folder", "", "")
            continue
        baskets = read(folder / name)
        min_count = math.ceil(Fraction(SUPPORT) * len(baskets))
        found = {frozenset(items): count for items, count in pyfim(baskets, min_count, runs=1)[1]}
        for answer in (each(folder / name) for each in commands):
            ours = {frozenset(each["items"]): each["count"] for each in answer["rows"]}
            if (answer["baskets"], ours) != (len(baskets), found):
                raise SystemExit(f"{name}: basketwatch and its peer disagree")
        names = ", ".join(each.__name__.lstrip("_") for each in commands)
        row(name, names, f"{len(baskets):,}", f"{len(found):,}")


def _ask(folder, *arguments):
    flags = "--kind", "itemsets", "--support", SUPPORT, "--format", "json"
    return json.loads(command(*arguments, *flags, cwd=folder).stdout)


def _mine(path):
    with tempfile.TemporaryDirectory() as folder:
        return _ask(folder, "mine", path.resolve())


def _load(path):
    with tempfile.TemporaryDirectory() as folder:
        command("load", path.resolve(), cwd=folder)
        return _ask(folder, "query")


def _online_retail(path):
    lines = pandas.read_csv(path, dtype=str)
    lines = lines[lines["Quantity"].astype(int) > 0]
    return _grouped(lines["InvoiceNo"], lines["InvoiceDate"], lines["StockCode"])


def _bread_basket(path):
    lines = pandas.read_csv(path, dtype=str, keep_default_na=False)
    return _grouped(lines["Transaction"], lines["Date"] + " " + lines["Time"], lines["Item"])


def _groceries(path):
    return [[item.strip() for item in line.split(",")] for line in path.read_text().splitlines()]


def _grouped(ids, times, items):
    """Lines of one id within an hour of the first are a basket; the rest are grouped again."""
    lines = pandas.DataFrame({"id": ids, "time": pandas.to_datetime(times)})
    lines["item"], baskets = items.str.strip().astype(object), []
    while len(lines):
        early = lines["time"] <= lines.groupby("id")["time"].transform("min") + HOUR
        baskets += lines[early].groupby("id")["item"].agg(list).tolist()
        lines = lines[~early]
    return baskets

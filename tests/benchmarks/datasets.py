"""The benchmarks' input."""

import csv
import gzip
import json
from collections import defaultdict
from datetime import date, timedelta

from basketwatch.mining.quest import Quest, QuestGenerator
from basketwatch_stream.cli.generating import Sales
from basketwatch_stream.demo.journey import journey_messages

SUPPORTS = {
    "retail.dat": (0.002, 0.0003),
    "T10I4D100K.dat": (0.005, 0.0005),
    "mushroom.dat": (0.2, 0.1),
    "chess.dat": (0.7, 0.55),
    "BMS-WebView-1.dat": (0.002, 0.0008),
    "groceries.csv": (0.01, 0.001),
    "online_retail.csv.gz": (0.02, 0.005),
    "BreadBasket_DMS.csv": (0.01, 0.0005),
}
LINE_COLUMNS = {  # the basket and the item, in files that have one item a line
    "online_retail.csv.gz": ("InvoiceNo", "StockCode"),
    "BreadBasket_DMS.csv": ("Transaction", "Item"),
}
FIRST_DAY = date(2024, 1, 1)


def journey(level="product_category"):
    return [json.loads(message) for message in journey_messages(level)]


def basket_sets(folder):
    """Each set's name, its baskets, and two supports."""
    yield "Complete Journey, categories", [m["items"] for m in journey()], (0.01, 0.002)
    yield "Complete Journey, products", [m["items"] for m in journey("product_id")], (0.001, 0.0001)
    yield "Quest T10I4D200K", quest_lists(200_000, seed=1), (0.01, 0.001)
    for path in sorted(folder.iterdir()) if folder else ():
        if path.name in SUPPORTS or path.suffix == ".dat":
            yield path.name, _file_lists(path), SUPPORTS.get(path.name, (0.02, 0.01))


def quest_lists(baskets, seed):
    return QuestGenerator(Quest(seed=seed)).baskets(baskets).to_lists()


def _file_lists(path):
    if path.name in LINE_COLUMNS:
        return _grouped_lines(path, *LINE_COLUMNS[path.name])
    lines = path.read_text().splitlines()
    cells = (line.split(",") if path.suffix == ".csv" else map(int, line.split()) for line in lines)
    return [list(set(each)) for each in cells]


def _grouped_lines(path, id_column, item_column):
    baskets = defaultdict(set)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", errors="replace") as file:
        for line in csv.DictReader(file):
            baskets[line[id_column]].add(line[item_column])
    return list(map(list, baskets.values()))


def day(number):
    return f"{FIRST_DAY + timedelta(days=number):%Y-%m-%d}"


def daily_messages(blocks, stores=1):
    """Messages for a list of blocks of one size, one block a day."""
    size = len(blocks[0])
    sales = Sales(size * len(blocks), FIRST_DAY, len(blocks), stores)
    for number, baskets in enumerate(blocks):
        yield from sales.messages(baskets, first=number * size)

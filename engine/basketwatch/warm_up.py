"""Compiles or loads every kernel, so that no basket or request has to wait for that."""

from tempfile import TemporaryDirectory

from basketwatch.baskets.amendments import Amendments
from basketwatch.baskets.basket_table import BasketTable
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.miner import Search, find_itemsets
from basketwatch.settings import InputSettings, Settings
from basketwatch.store import Store


def warm_up() -> None:
    sales = [
        {"time": f"2024-01-0{day}", "items": ["a", "b", "c", "d", "e"][: 1 + number % 5]}
        for day in (1, 2, 3)
        for number in range(200)
    ]
    sales += [{"time": "2024-01-01", "items": ["a", "f"]}] * 5  # the other days may hide some
    config = {"monitor": [{"name": "warm-up", "window": "2d"}]}
    with TemporaryDirectory() as folder, Store(folder, config) as store:
        store.add(sales)
        store.query(contains=["a"], strategy="toarm").rows()
    for unique_ids in (False, True):
        settings = Settings(input=InputSettings(unique_ids=unique_ids))
        Amendments(settings).changes(BasketTable.join([]), version=1)
    for items in (100, 1000):  # the other two layouts of a search
        find_itemsets([Baskets([item] for item in range(items)).rows], Search("closed", 1))

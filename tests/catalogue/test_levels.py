import random
from collections import Counter

import pytest

import basketwatch as bw
from basketwatch.answers.in_memory import answer_in_memory
from basketwatch.answers.request import parse_request
from basketwatch.settings import resolve_settings
from basketwatch.sources.lookups.lookup_files import read_catalogue
from basketwatch.storage import rollups
from tests import oracle
from tests.samples import ITEMS, messages, random_feed, random_request, random_slice

LEVELS = ["category", "department"]


def random_catalogue(rng, table_file):
    """Groups share their names with items and with each other. Some items have none."""
    listed = rng.sample(ITEMS, 7)
    groups = {level: {item: rng.choice([*"abcd", ""]) for item in listed} for level in LEVELS}
    rows = [f"{item},{groups['category'][item]},{groups['department'][item]}" for item in listed]
    return {"file": table_file(["item,category,department", *rows]), "levels": LEVELS}, groups


def rolled_up(purchases, groups):
    def thing(item):
        return groups.get(item) or (f"{item} (item)" if item in groups.values() else item)

    return [(store, time, set(map(thing, items))) for store, time, items in purchases]


def named_by_groups(request, groups):
    """The request, unless it names an item whose label is not its code."""
    lists = ("contains", "antecedent", "consequent")
    return {k: v for k, v in request.items() if k not in lists or set(v) <= set(groups.values())}


@pytest.mark.parametrize("seed", range(6))
def test_any_request_at_any_level_is_exact_as_data_arrives(
    seed, new_store, table_file, monkeypatch
):
    rng = random.Random(seed)
    if seed % 3 == 1:
        monkeypatch.setattr(rollups, "LEAN_FROM", 50)
    if seed % 3 == 2:
        monkeypatch.setattr(rollups, "_LARGE_BLOCK", 2)
    catalogue, groups = random_catalogue(rng, table_file)
    store = new_store(blocks={"context": ["store"], "support": 0.05}, catalogue=catalogue)
    feed, ran = random_feed(rng, sizes=(0, 3, 240, 240)), Counter()
    for end in (len(feed) // 2, len(feed)):
        store.add(feed[:end])
        sold = oracle.purchases(feed[:end])
        by_level = {None: sold, **{level: rolled_up(sold, groups[level]) for level in LEVELS}}
        for _ in range(12):
            level = rng.choice([None, *LEVELS, *LEVELS])
            request = {**random_request(rng), **random_slice(rng), "level": level}
            request = named_by_groups(request, groups[level]) if level else request
            baskets = oracle.select(by_level[level], request)
            expected = oracle.answer(baskets, request)
            for strategy in ("auto", "auto", "auto", "toarm", "scan"):
                result = store.query(request, strategy=strategy, explain=True)
                assert (result.baskets, oracle.keyed(result)) == (len(baskets), expected), request
                ran[result.plan["strategy"]] += bool(level)
    assert ran["toarm"]
    assert ran["scan"]


def test_compare_locate_and_blocks_count_at_the_level(new_store, table_file):
    rng = random.Random(3)
    catalogue, groups = random_catalogue(rng, table_file)
    store, feed = new_store(blocks={"context": ["store"]}, catalogue=catalogue), random_feed(rng)
    store.add(feed)
    sold = rolled_up(oracle.purchases(feed), groups["category"])
    by_store = {name: oracle.select(sold, {"where": {"store": [name]}}) for name in "123"}

    sides = {"where": {"store": "1"}, "baseline": {"where": {"store": "2"}}}
    rows = store.query(sides, kind="compare", level="category", confidence=0).rows()
    assert rows
    for row in rows:
        counts = [oracle.count(by_store[s], row["antecedent"] + row["consequent"]) for s in "12"]
        assert [row["current"]["count"], row["baseline"]["count"]] == counts

    rule = {side: rows[0][side] for side in ("antecedent", "consequent")}
    located = store.query(rule, kind="locate", by=["store"], level="category")
    assert {row["group"]["store"]: row["count"] for row in located} == {
        name: oracle.count(baskets, rule["antecedent"] + rule["consequent"])
        for name, baskets in by_store.items()
    }

    block = store.query(kind="blocks", level="category", sort="baskets").rows()[0]
    own = {"where": {"store": [block["context"]["store"]]}}
    own |= {side: block[side][:10] for side in ("from", "to")}
    assert block["patterns"] == len(oracle.frequent(oracle.select(sold, own), block["min_count"]))
    assert block["patterns"]


@pytest.mark.parametrize("seed", range(3))
def test_a_monitor_and_its_backtest_are_exact_at_a_level(seed, new_store, table_file):
    rng = random.Random(seed)
    catalogue, groups = random_catalogue(rng, table_file)
    monitor = {"window": "3d", "support": 0.2, "top": "all", "level": "department"}
    store = new_store(catalogue=catalogue, monitor=[{**monitor, "name": "backtest"}])
    feed = random_feed(rng, days=8, sizes=(3, 20))
    store.add(feed)
    sold = rolled_up(oracle.purchases(feed), groups["department"])
    windows = list(store.emitted("windows"))
    assert len(windows) == 7
    for window in windows:
        baskets = oracle.select(sold, {side: window[side][:10] for side in ("from", "to")})
        asked = {"support": 0.2, "confidence": 0.3}
        assert window["level"] == "department"
        assert oracle.keyed(window["rules"]) == oracle.answer(baskets, {**asked, "max_length": 3})
        assert oracle.keyed(window["maximal"]) == oracle.answer(
            baskets, {**asked, "kind": "maximal"}
        )
    assert [each for topic, each in store.backtest(monitor) if topic == "windows"] == windows


PRODUCTS = [
    "item,name,category",
    "1,Milk,Dairy",
    "2,Milk,Dairy",
    "3,Tea,Drinks",
    "4,Drinks,",
    "5,,Dairy",
]
BASKETS = [[1, 2, 3], [1, 3], [2, 4, 5], ["Tea", "Dairy", 9]]


@pytest.fixture
def products(table_file):
    return {"file": table_file(PRODUCTS), "name": "name", "levels": ["category"]}


def singles(store, **request):
    result = store.query(request, kind="itemsets", min_count=1, max_length=1)
    return {items[0]: count for items, count in oracle.keyed(result).items()}


def test_things_that_are_called_alike_stay_apart(new_store, products):
    store = new_store(catalogue=products)
    store.add(messages(BASKETS, "2024-03-04"))
    named = {"Milk (1)": 2, "Milk (2)": 2, "Tea": 2, "Drinks": 1, "5": 1}
    assert singles(store) == {**named, "Tea (code)": 1, "Dairy": 1, "9": 1}
    strays = {"Drinks (item)": 1, "Tea (code)": 1, "Dairy (item)": 1, "9": 1}
    assert singles(store, level="category") == {"Dairy": 3, "Drinks": 2, **strays}
    assert singles(store, level="code") == Counter(str(i) for each in BASKETS for i in each)
    for level in (None, "category"):
        for label, count in singles(store, level=level).items():
            assert singles(store, level=level, contains=[label]) == {label: count}


def test_an_item_is_named_by_its_label_or_its_code_and_a_wrong_name_gets_a_hint(
    new_store, products
):
    store = new_store(catalogue=products)
    store.add(messages(BASKETS, "2024-03-04"))
    assert singles(store, contains=[3]) == {"Tea": 2}
    assert singles(store, contains=[4], level="category") == {"Drinks (item)": 1}
    assert "such as 'Milk (1)'" in store.query(contains=["Milk"]).hint
    assert "its category is 'Drinks'" in store.query(contains=[3], level="category").hint
    with pytest.raises(bw.InputError, match="did you mean 'category'"):
        store.query(level="categories")

    other = new_store(catalogue=products)
    other.add(messages([["001"]], "2024-03-04"))
    assert "check its item column" in other.query(level="category").hint


def test_a_level_with_no_catalogue_is_refused(new_store):
    for ask in (
        lambda: new_store().query(level="category"),
        lambda: new_store().backtest({"level": "category"}),
        lambda: new_store(monitor=[{"name": "m", "level": "category"}]),
        lambda: bw.mine([["a"]], level="category"),
    ):
        with pytest.raises(bw.InputError, match=r"needs a \[catalogue\]"):
            ask()


def test_baskets_in_memory_roll_up_as_stored_ones_do(new_store, products):
    store = new_store(catalogue=products)
    store.add(messages(BASKETS, "2024-03-04"))
    catalogue = read_catalogue(resolve_settings({"catalogue": products}).catalogue)
    baskets = bw.Baskets([map(str, basket) for basket in BASKETS])
    for request in ({"level": "category"}, {"consequent": [3]}):
        rows = answer_in_memory(parse_request(request), baskets, 0.01, catalogue).rows()
        assert rows == store.query(request).rows() != []


def test_alerts_speak_of_the_levels_things(new_store, products):
    watch = [{"name": "w", "antecedent": ["Dairy"], "consequent": ["Drinks"]}]
    monitor = {"name": "m", "window": "1d", "level": "category", "watch": watch}
    store = new_store(catalogue=products, monitor=[monitor])
    days = [[[1], [2], [3]] * 40, [[1, 3], [2, 3], [3]] * 40, [[1]]]
    for day, baskets in enumerate(days, 4):
        store.add(messages(baskets, f"2024-03-0{day}T12:00"))
    alerts = [each for each in store.emitted("alerts") if each["antecedent"] == ["Dairy"]]
    assert [(each.get("watch"), each["current"]["count"]) for each in alerts] == [
        (None, 80),
        ("w", 80),
    ]
    assert "who buy Dairy now also buy Drinks" in alerts[0]["summary"]


def test_a_store_follows_its_catalogue_and_outlives_it(tmp_path, table_file, monkeypatch):
    config, data = tmp_path / "settings.toml", tmp_path / "data"
    config.write_text(
        '[catalogue]\nfile = "products.csv"\nlevels = ["category"]\n'
        '[[monitor]]\nname = "m"\nlevel = "category"\n'
    )
    monkeypatch.chdir("/")
    sales = messages([[1, 2]], "2024-03-04") + messages([[2]], "2024-03-05T12:00")
    for category, expected in (("A", {"A": 2}), ("B", {"A": 1, "B": 2})):
        table_file(["item,category", "1,A", f"2,{category}"])
        with bw.open(data, config) as store:
            store.add(sales)
            assert singles(store, level="category") == expected
            windows = list(store.emitted("windows"))
    revisions = [(each["revision"], each["maximal"][0]["items"]) for each in windows]
    assert revisions == [(0, ["A"]), (1, ["A", "B"])]

    (tmp_path / "products.csv").unlink()
    with pytest.raises(bw.InputError, match="there is no such file"):
        bw.open(data, {"catalogue": {"file": "typo.csv", "levels": ["category"]}})
    for read_only in (True, False, True):
        with bw.open(data, read_only=read_only) as store:
            assert singles(store, level="category") == expected


def test_a_code_means_itself_though_another_spelling_was_sold_first(new_store, table_file):
    store = new_store(catalogue={"file": table_file(["item,name", "123,Milk"]), "name": "name"})
    for items in (["123.0"], ["123"], ["123"]):
        store.add([{"time": "2024-03-04", "items": items}])
    for code, count in [("123", 2), ("123.0", 1)]:
        assert [row["count"] for row in store.query(kind="itemsets", contains=[code])] == [count]

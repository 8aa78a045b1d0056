import random
from datetime import date, timedelta

import pytest

import basketwatch as bw
from basketwatch.monitor.checkpoints import checkpoint_note
from basketwatch.monitor.monitor import Monitor
from basketwatch.pipeline.applying import apply
from basketwatch.settings import MonitorSettings
from basketwatch.sources.batch import Batch, Origin
from tests import oracle
from tests.samples import messages, random_feed


def close_through(store, day):
    """A basket with no items moves time, and is counted nowhere."""
    store.add([{"id": day, "time": f"{day}T01:00:00Z", "store": "1", "items": []}])


def summary(store):
    return [(w["to"][5:10], w["revision"], w["baskets"]) for w in store.emitted("windows")]


def expected_windows(purchases, monitor, length, slide):
    """(group, to) -> baskets, for every window that must be sent."""
    windows = {}
    for shop in "123" if monitor["by"] else [None]:
        stores = set(monitor["where"].get("store", "123")) & set(shop or "123")
        was_empty = True
        first = None if shop else min(time for s, time, _ in purchases if s in stores)
        for days in range(0, 140, slide):
            end = date(2024, 1, 1) + timedelta(
                days + (date(1969, 12, 29) - date(2024, 1, 1)).days % slide
            )
            start = f"{end - timedelta(length)}"
            baskets = [b for s, time, b in purchases if s in stores and start <= time < f"{end}"]
            if baskets or not was_empty or (first and not windows and first < f"{end}"):
                windows[shop, f"{end}T00:00:00Z"] = baskets
            was_empty = not baskets
    return windows


@pytest.mark.parametrize("seed", range(12))
def test_every_window_equals_the_oracle_across_restarts(seed, tmp_path):
    rng = random.Random(seed)
    length, slide = rng.choice([1, 3, 14]), rng.choice([1, 1, 2, 7])
    thresholds = {
        "support": rng.choice([0.05, 0.3]),
        "confidence": 0.6,
        "max_length": rng.choice([2, 3, 5]),
    }
    monitor = {
        "name": "m",
        "window": f"{length}d",
        "slide": f"{slide}d",
        "top": "all",
        "by": rng.choice([[], ["store"]]),
        "where": rng.choice([{}, {"store": ["1", "3"]}]),
        **thresholds,
    }
    config = {"blocks": {"context": ["store"]}, "monitor": [monitor]}
    feed = sorted(random_feed(rng, days=25, sizes=(0, 3, 10, 30)), key=lambda each: each["time"])
    cuts = sorted(
        {
            0,
            *(
                n
                for n in rng.sample(range(1, len(feed)), 4)
                if feed[n]["time"] != feed[n - 1]["time"]
            ),
        }
    )
    for first, end in zip(cuts, [*cuts[1:], None], strict=True):
        with bw.open(tmp_path, config) as store:
            store.add(feed[first:end])
    with bw.open(tmp_path) as store:
        for month in range(2, 7):  # in steps, since no lone basket moves time by a leap
            close_through(store, f"2024-0{month}-01")
            close_through(store, f"2024-0{month}-15")
        sent = list(store.emitted("windows"))

    expected = expected_windows(oracle.purchases(feed), monitor, length, slide)
    assert sorted((w["group"].get("store"), w["to"]) for w in sent) == sorted(expected)
    previous = {}
    for window in sent:
        shop = window["group"].get("store")
        baskets, before = expected[shop, window["to"]], previous.get(shop, {})
        maximal = oracle.answer(baskets, {"kind": "maximal", "support": monitor["support"]})
        previous[shop] = rules = oracle.answer(baskets, thresholds)
        assert (window["baskets"], window["revision"]) == (len(baskets), 0)
        assert (oracle.keyed(window["maximal"]), oracle.keyed(window["rules"])) == (maximal, rules)
        assert oracle.keyed(window["entered"]) == {
            k: v for k, v in rules.items() if k not in before
        }
        assert oracle.keyed(window["left"]) == {k: v for k, v in before.items() if k not in rules}


def test_late_data_in_the_current_window_sends_it_again_under_the_same_id(new_store):
    store = new_store(monitor=[{"name": "m", "window": "2d"}])
    for day in ("2024-03-01", "2024-03-02", "2024-03-03"):
        store.add(messages(["ab"], f"{day}T12:00:00Z"))
    close_through(store, "2024-03-04")
    assert summary(store) == [("03-02", 0, 1), ("03-03", 0, 2), ("03-04", 0, 2)]

    store.add(messages(["ab"], "2024-03-02T12:00:00Z"))  # a repeat
    store.add(messages(["c"], "2024-03-01T13:00:00Z"))  # before the window
    store.add(messages(["c"], "2024-03-03T13:00:00Z"))
    assert summary(store)[3:] == [("03-04", 1, 3)]
    store.add([{"id": 0, "time": "2024-03-02T12:00:00Z", "void": True}])
    close_through(store, "2024-03-05")
    assert summary(store)[3:] == [("03-04", 1, 3), ("03-04", 2, 2), ("03-05", 0, 2)]
    ids = [window["id"] for window in store.emitted("windows")]
    assert (len(set(ids)), len(set(ids[2:5]))) == (4, 1)


def test_a_run_of_empty_windows_is_sent_once(new_store):
    store = new_store(blocks={"interval": "1s"}, monitor=[{"name": "m", "window": "2s"}])
    for year in (1980, 2020):
        store.add(messages(["ab"] * 2, f"{year}-01-01"))
    close_through(store, "2020-01-20")
    assert [baskets for *_, baskets in summary(store)] == [2, 2, 0, 2, 2, 0]


def test_a_monitor_added_later_starts_from_the_stored_history(tmp_path):
    with bw.open(tmp_path) as store:
        store.add(messages(["ab"], "2024-03-01"))
    with bw.open(tmp_path, {"monitor": [{"name": "m", "window": "1w"}]}) as store:
        close_through(store, "2024-03-03")
        assert summary(store) == [("03-02", 0, 1), ("03-03", 0, 1)]


def test_slides_over_short_intervals_keep_to_local_days(new_store):
    monitor = {"name": "m", "window": "2d", "slide": "1d"}
    store = new_store(blocks={"interval": "1h", "timezone": "Australia/Sydney"}, monitor=[monitor])
    store.add([m for day in "56789" for m in messages(["ab"], f"2024-04-0{day}T12:00")])
    assert [window["to"][8:] for window in store.emitted("windows")] == [
        "06T00:00:00+11:00",
        "07T00:00:00+11:00",
        "08T00:00:00+10:00",
        "09T00:00:00+10:00",
    ]


def test_a_load_closes_no_block_that_has_not_begun(tmp_path):
    with bw.Store(tmp_path, {"blocks": {"interval": "1h"}}, clock_us=lambda: 10**6) as store:
        store.load(
            [Batch(Origin("file", {}), [b'{"time": "1970-01-01T22:00", "items": [1]}'], [1])]
        )
        assert store.query().through == "1970-01-01T01:00:00Z"


@pytest.mark.parametrize(("late", "revision"), [([], 0), (["c"], 1)])
def test_a_successor_never_reuses_a_claimed_revision_for_other_contents(new_store, late, revision):
    store, settings = new_store(), MonitorSettings("m")
    store.add(messages(["ab"], "2024-03-01"))
    close_through(store, "2024-03-02")
    doomed = Monitor(settings, store.relation)
    before = doomed.checkpoint()
    assert [each.message["revision"] for step in doomed.catch_up() for each in step] == [0]
    apply(store.relation, [checkpoint_note(settings, doomed.claim(before))], position=10**6)

    store.add(messages(late, "2024-03-01", first_id=1))
    successor = Monitor(settings, store.relation)
    assert [each.message["revision"] for step in successor.catch_up() for each in step] == [
        revision
    ]
    assert (list(successor.catch_up()), successor.checkpoint().claimed) == ([], ())


def test_top_cuts_each_list_and_the_totals_say_so(new_store):
    store = new_store(monitor=[{"name": "m", "window": "1d", "top": 2}])
    store.add(messages(["ab", "ab", "cd", "ef"], "2024-03-01"))
    close_through(store, "2024-03-02")
    (window,) = store.emitted("windows")
    assert [row["items"] for row in window["maximal"]] == [["a", "b"], ["c", "d"]]
    assert (len(window["rules"]), window["rules_total"], window["maximal_total"]) == (2, 6, 3)


def test_a_window_with_too_many_rules_says_so_and_the_monitor_lives_on(new_store):
    store = new_store(monitor=[{"name": "m", "window": "1d"}])
    store.add(messages([range(1110)], "2024-03-01") + messages(["ab"], "2024-03-02"))
    close_through(store, "2024-03-03")
    costly, after = store.emitted("windows")
    assert (costly["maximal_total"], costly["rules_total"]) == (1, None)
    assert "rules could not be listed" in costly["error"]
    assert after["rules_total"] == 2


def test_a_list_too_long_to_send_is_refused_and_not_built(new_store):
    store = new_store(monitor=[{"name": "m", "window": "1d", "top": "all"}])
    store.add(messages([range(70)], "2024-03-01"))
    close_through(store, "2024-03-02")
    (window,) = store.emitted("windows")
    assert (window["rules"], window["maximal_total"]) == ([], 1)
    assert "more than 100,000; lower top" in window["error"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_long_basket_in_a_thin_window_costs_only_that_windows_rules(new_store, copies):
    monitors = [
        {"name": "thin", "window": "1d"},
        {"name": "common", "window": "1d", "support": 0.5},
    ]
    store = new_store(monitor=monitors)
    store.add(messages([*[range(270)] * copies, *["ab"] * 30], "2024-03-04"))
    store.add(messages(["ab"], "2024-03-05T12:00"))
    thin, common = store.emitted("windows")
    assert (thin["maximal_total"], thin["rules_total"], common["rules_total"]) == (2, None, 2)
    assert f"more than {503_000 + 100 * copies:,} itemsets" in thin["error"]

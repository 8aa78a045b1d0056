import json
import random
from datetime import date, timedelta

import pytest
from scipy import stats

import basketwatch as bw
from basketwatch.monitor.checkpoints import checkpoint_note
from basketwatch.monitor.group import Group
from basketwatch.monitor.monitor import Monitor
from basketwatch.pipeline.applying import apply
from basketwatch.settings import MonitorSettings
from basketwatch_stream.demo.journey import SETTINGS, journey_messages
from tests import oracle
from tests.processes import json_lines, run, write_feed
from tests.samples import messages, random_baskets

STEADY = ["ab"] * 40 + ["a"] * 40 + ["c"] * 40
RISEN = ["ab"] * 76 + ["a"] * 4 + ["c"] * 40


def day(number):
    return f"{date(2024, 1, 1) + timedelta(number)}"


def feed(days, first=0, **context):
    """One list of baskets a day, then a basket with no items that closes the last."""
    sales = [m for n, some in enumerate(days, first) for m in messages(some, day(n), **context)]
    return [*sales, {"time": f"{day(first + len(days))}T01:00", "items": [], **context}]


def told(store):
    return [(each["at"][:10], each["change"]) for each in store.emitted("alerts")]


@pytest.mark.parametrize("seed", range(4))
def test_alerts_equal_fishers_test_with_the_correction_and_a_latch_across_restarts(seed, tmp_path):
    rng, days = random.Random(seed), []
    for number in range(16):
        pool = random_baskets(rng, 40) if number % 4 == 0 else days[-1]
        days.append(rng.choices(pool, k=rng.choice([30, 90])))
    window, recent, baseline = 3, rng.choice([1, 3]), rng.choice([2, 3])
    lengths = {"window": f"{window}d", "recent": f"{recent}d", "baseline": f"{baseline}d"}
    monitor = {
        "name": "m",
        "support": 0.1,
        "confidence": 0.6,
        "max_length": 2,
        "fdr": 0.05,
        **lengths,
    }
    for first in (0, 8):
        with bw.open(tmp_path, {"monitor": [monitor]}) as store:
            store.add(feed(days[first : first + 8], first))
            sent = list(store.emitted("alerts"))

    expected, latches = {}, {}
    for end in range(recent + baseline, 17):
        periods = days[end - recent : end], days[end - recent - baseline : end - recent]
        sides = [[basket for some in period for basket in some] for period in periods]
        floors = [
            {**monitor, "min_count": max(5, oracle.min_count(0.1, len(side)))} for side in sides
        ]
        rules = {rule for pair in zip(sides, floors, strict=True) for rule in oracle.answer(*pair)}
        counts = {
            (a, c): [oracle.count(side, items) for side in sides for items in (a + c, a)]
            for a, c in rules
        }
        counts = {rule: table for rule, table in counts.items() if table[1] and table[3]}
        p_values = [
            stats.fisher_exact([[a, n - a], [b, m - b]]).pvalue for a, n, b, m in counts.values()
        ]
        for (rule, (a, n, b, m)), q in zip(
            counts.items(), stats.false_discovery_control(p_values), strict=True
        ):
            if q <= 0.05:
                change = *rule, "stronger" if a * m > b * n else "weaker"
                if end - latches.get(change, -9) > window:
                    expected[day(end), *change] = pytest.approx(q)
                latches[change] = end
    found = {
        (s["at"][:10], tuple(s["antecedent"]), tuple(s["consequent"]), s["change"]): s["q_value"]
        for s in sent
    }
    assert len(sent) == len(expected) > 0
    assert found == expected


def test_an_alert_has_its_counts_and_a_plain_sentence_and_is_sent_once(new_store):
    store = new_store(
        blocks={"context": ["store"]}, monitor=[{"name": "m", "window": "2d", "by": ["store"]}]
    )
    store.add(feed([STEADY] * 4 + [RISEN] * 6, store="7") + feed([STEADY] * 10, store="8"))
    (alert,) = store.emitted("alerts")
    assert (alert["group"], alert["at"]) == ({"store": "7"}, "2024-01-06T00:00:00Z")
    assert alert["current"] == {"count": 116, "antecedent_count": 160, "confidence": 0.725}
    assert alert["summary"] == (
        "Shoppers at store 7 who buy a now also buy b more often: 72% of the time in the last "
        "2 days, against 50% in the 2 days before."
    )


def test_volume_changes_go_to_a_digest_under_the_item_that_moved(new_store):
    store = new_store(monitor=[{"name": "m", "window": "1d"}])
    usual = ["x"] * 300 + ["y"] * 300
    store.add(feed([usual + ["tx", "ty"] * 10, usual + ["tx", "ty"] * 60]))
    (digest,) = store.emitted("digests")
    (move,) = digest["moves"]
    assert (move["items"], move["change"], move["followers"]) == (["t"], "up", 2)
    assert move["examples"] == [["t", "x"], ["t", "y"]]
    assert digest["summary"] == "As a share of baskets, t is up from 3.2% to 16.7%."
    assert told(store) == []


def test_a_watched_rule_alerts_each_time_that_it_crosses_its_thresholds(new_store):
    rule = {"name": "Tea and jam", "antecedent": ["a"], "consequent": ["b"], "confidence": 0.5}
    never = {"name": "Unsold", "antecedent": ["a"], "consequent": ["z"], "confidence": 0}
    store = new_store(monitor=[{"name": "m", "window": "1d", "watch": [rule, never]}])
    store.add(feed([["a"], ["ab", "a"], ["ab"], ["ab", "a", "a"]]))
    assert told(store) == [("2024-01-03", "stronger"), ("2024-01-05", "weaker")]
    summary = list(store.emitted("alerts"))[-1]["summary"]
    assert (
        summary == "Tea and jam no longer holds: in the last day, 1 of 3 baskets with a also had b."
    )


@pytest.mark.parametrize(
    ("baskets", "options", "status"),
    [
        (STEADY[::4], {}, "too little data"),
        (STEADY * 9, {}, "watching"),
        (STEADY, {"alerts": False, "digest": False}, "off"),
    ],
)
def test_a_window_says_whether_its_monitor_could_alert(new_store, baskets, options, status):
    store = new_store(monitor=[{"name": "m", "window": "1d", **options}])
    store.add(feed([baskets] * 2))
    assert list(store.emitted("windows"))[-1]["alerts"]["status"] == status


def test_late_data_puts_a_watched_rules_crossings_where_they_belong(new_store):
    rule = {"name": "w", "antecedent": ["a"], "consequent": ["b"]}
    store = new_store(monitor=[{"name": "m", "window": "1d", "watch": [rule]}])
    store.add(feed([["a"]]))
    store.add(messages(["ab"], day(0), first_id=5))
    store.add(feed([["ab"]], first=1))
    store.add(messages(["a", "a"], day(1), first_id=5))
    store.add(feed([["ab"]], first=2))
    assert told(store) == [
        ("2024-01-02", "stronger"),
        ("2024-01-03", "weaker"),
        ("2024-01-04", "stronger"),
    ]


def test_a_new_store_is_not_tested_against_a_part_of_a_baseline(new_store):
    monitor = {"name": "m", "window": "1d", "baseline": "3d", "by": ["store"]}
    store = new_store(blocks={"context": ["store"]}, monitor=[monitor])
    store.add(feed([STEADY] * 4 + [RISEN], store="old") + feed([STEADY, RISEN], 3, store="new"))
    assert [alert["group"] for alert in store.emitted("alerts")] == [{"store": "old"}]


def test_a_baseline_that_keep_cuts_is_told_as_it_is(new_store):
    store = new_store(blocks={"keep": "3d"}, monitor=[{"name": "m", "window": "2d"}])
    store.add(feed([STEADY, RISEN, RISEN]))
    assert next(store.emitted("alerts"))["summary"].endswith("against 50% in the day before.")


def test_an_interrupted_add_skips_no_window_and_loses_no_alert(new_store, monkeypatch):
    store = new_store(monitor=[{"name": "m", "window": "1d"}])
    store.add(feed([STEADY]))
    monkeypatch.setattr(Group, "contents", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        store.add(feed([RISEN], first=1))
    monkeypatch.undo()
    store.add([])
    assert (len(list(store.emitted("windows"))), told(store)) == (2, [("2024-01-03", "stronger")])


def test_a_successor_sends_a_claimed_alert_as_it_was_before_it_allows_for_late_data(new_store):
    store, settings = new_store(), MonitorSettings("m", window="1d", digest=False)
    store.add(feed([STEADY, RISEN]))
    doomed = Monitor(settings, store.relation)
    before = doomed.checkpoint()
    (alert,) = (each for step in doomed.catch_up() for each in step if each.topic == "alerts")
    apply(
        store.relation,
        [checkpoint_note(settings, doomed.claim(before))],
        store.relation.snapshot.position,
    )

    store.add(messages(["a"] * 72, day(1), first_id=1000))
    successor = Monitor(settings, store.relation)
    repeat, withdrawal = (each for each in successor.replay() if each.topic == "alerts")
    assert repeat == alert
    assert (withdrawal.message["revision"], withdrawal.message["withdrawn"]) == (1, True)
    assert successor.checkpoint().news == ()


def test_backtest_shows_what_a_monitor_would_have_sent_and_changes_nothing(tmp_path):
    run("load", write_feed(tmp_path / "feed.jsonl", feed([STEADY, RISEN])), cwd=tmp_path)
    assert "no [[monitor]]" in run("backtest", cwd=tmp_path, status=2).stderr
    (tmp_path / "try.toml").write_text('[[monitor]]\nname = "m"\nwindow = "1d"')
    done = run("backtest", "--config", "try.toml", "--format", "json", cwd=tmp_path)
    assert "1 alerts and" in done.stderr
    assert run("watch", "alerts", cwd=tmp_path).stdout == ""

    run("load", "feed.jsonl", "--config", "try.toml", cwd=tmp_path)
    assert json_lines(
        run("watch", "alerts", "--format", "json", cwd=tmp_path).stdout
    ) == json_lines(done.stdout)
    assert run("watch", "alerts", cwd=tmp_path).stdout.startswith(
        "2024-01-03  m ▲ Shoppers who buy a"
    )


def test_the_real_year_shows_thanksgiving(new_store):
    store = new_store(**SETTINGS)
    store.add(m for m in journey_messages() if json.loads(m)["time"] >= "2017-09-15")
    alerts, digests = (
        [each for each in store.emitted(topic) if "2017-11-10" < each["at"] < "2017-11-25"]
        for topic in ("alerts", "digests")
    )
    baking = "who buy SUGARS/SWEETNERS now also buy BAKING NEEDS more often"
    assert any(baking in alert["summary"] for alert in alerts)
    assert ["FROZEN PIE/DESSERTS"] in [move["items"] for each in digests for move in each["moves"]]

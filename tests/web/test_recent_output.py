"""What a server remembers stays bounded, and is the latest, in whatever order it was read."""

import json
from datetime import date, timedelta
from random import Random

import pytest

import basketwatch as bw
from basketwatch.settings import MonitorSettings
from basketwatch_stream.web import recent_output
from basketwatch_stream.web.embedded import OutboxReader
from basketwatch_stream.web.recent_output import KEPT, RecentOutput
from basketwatch_stream.web.site import Pulse


@pytest.fixture
def sent(shop_folder):
    """A real message of each topic."""
    with bw.open(shop_folder, read_only=True) as store:
        return {topic: next(store.emitted(topic)) for topic in ("windows", "alerts", "rejected")}


def test_only_the_latest_alerts_are_kept_and_each_once(sent):
    recent = RecentOutput([MonitorSettings("chain")])
    days = [str(date(2000, 1, 1) + timedelta(n)) for n in range(KEPT["alerts"] + 50)]
    for place, day in enumerate(Random(1).sample(days * 2, 2 * len(days))):
        recent.take("alerts", place, {**sent["alerts"], "id": day, "at": day})
    assert [alert["at"] for alert in recent.latest("alerts", "chain")] == days[:49:-1]


def test_a_quiet_groups_alerts_outlast_a_flood_of_anothers(sent):
    recent = RecentOutput([MonitorSettings("chain", by=("store",))])
    days = [str(date(2000, 1, 1) + timedelta(n)) for n in range(2 * KEPT["alerts"])]
    for place, day in enumerate(days):
        group = {"store": "quiet" if place < 3 else "busy"}
        recent.take("alerts", place, {**sent["alerts"], "id": day, "at": day, "group": group})
    kept = [alert["at"] for alert in recent.latest("alerts", "chain")]
    assert kept[::-1] == days[:3] + days[3 - KEPT["alerts"] :]


def test_a_rejected_value_is_cut_short(sent):
    recent = RecentOutput([])
    recent.take("rejected", 0, {**sent["rejected"], "value": "x" * 60_000})
    (kept,) = recent.latest("rejected")
    assert (len(kept["value"]), kept["truncated"]) == (2000, True)


def test_a_window_delivered_again_does_not_replace_a_later_one(sent):
    recent = RecentOutput([MonitorSettings("chain")])
    for place, (to, revision) in enumerate([("2024-02-02", 0), ("2024-02-02", 1)] * 2):
        recent.take("windows", place, {**sent["windows"], "to": to, "revision": revision})
        recent.take("windows", place, {**sent["windows"], "to": "2024-02-01", "revision": 5})
    held = json.loads(recent.window("chain", {}).json())
    assert (held["to"], held["revision"]) == ("2024-02-02", 1)


def test_the_windows_of_endless_groups_stay_within_their_memory(sent, monkeypatch):
    monkeypatch.setattr(recent_output, "WINDOW_BYTES", 20_000)
    recent = RecentOutput([MonitorSettings("chain", by=("store",))])
    for number in range(500):
        recent.take("windows", number, {**sent["windows"], "group": {"store": str(number)}})
    assert {"store": "499"} in recent.groups("chain")
    assert sum(len(recent.window("chain", g).packed) for g in recent.groups("chain")) <= 20_000


def test_reading_back_finds_every_monitor_and_group_behind_many_later_messages(new_store):
    monitors = [{"name": "weekly", "slide": "7d"}, {"name": "daily", "by": ["store"]}]
    store = new_store(blocks={"context": ["store"]}, monitor=monitors)
    days = [f"2024-01-{day:02}" for day in range(1, 11)]
    store.add([{"time": day, "store": n, "items": ["tea"]} for day in days for n in range(30)])
    store.add([{"time": "never", "id": n} for n in range(300)])
    recent = OutboxReader(store.relation).recent
    assert json.loads(recent.window("weekly", {}).json())["to"] == "2024-01-08T00:00:00Z"
    assert len(recent.groups("daily")) == 30
    assert recent.latest("rejected") == list(store.emitted("rejected"))[:-101:-1]


def test_throughput_counts_unmerged_baskets_and_is_never_negative():
    pulse = Pulse()
    for now_s, baskets, unmerged in [(0, 100, 0), (2, 100, 50), (4, 170, 0), (6, 10, 0)]:
        pulse.record(now_s, {"baskets": baskets, "unmerged": unmerged, "lag": None})
    assert [sample["baskets_per_second"] for sample in pulse.samples] == [25, 10, 0]

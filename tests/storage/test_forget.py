import json
import random

import basketwatch as bw
from tests.processes import run
from tests.samples import SECRETIVE, messages, secretive_feed

TOPICS = ("windows", "alerts", "digests", "rejected")


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.suffix in (".sst", ".log"))


def test_forget_frees_the_disk_outlasts_a_restart_and_lets_a_resend_count(tmp_path):
    rng = random.Random(0)
    feed = [
        message
        for day in range(1, 11)
        for message in messages(
            [rng.sample(range(500), 8) for _ in range(3000)], f"2024-03-{day:02}"
        )
    ]
    with bw.open(tmp_path) as store:
        store.add(feed)
    before = disk_bytes(tmp_path)
    with bw.open(tmp_path) as store:
        assert store.forget({"to": "2024-03-10"}) == 27_000
        assert disk_bytes(tmp_path) < before / 5
    with bw.open(tmp_path) as store:
        assert store.query().baskets == 3000
        store.add(feed[:10])
        assert store.query().baskets == 3010


def test_forget_revises_the_current_window_and_drops_those_of_its_blocks(new_store):
    monitors = [{"name": "all", "window": "2d"}, {"name": "each", "window": "2d", "by": ["store"]}]
    store = new_store(blocks={"context": ["store"]}, monitor=monitors)
    for day in ("2024-03-01", "2024-03-02T12:00"):
        store.add([m for shop in "12" for m in messages(["ab"], day, store=shop)])
    assert store.forget({"where": {"store": "2"}}) == 2
    sent = [
        (w["group"].get("store"), w["revision"], w["baskets"]) for w in store.emitted("windows")
    ]
    assert sent == [("1", 0, 1), (None, 1, 1), ("2", 1, 0)]


def test_what_is_kept_after_forget_is_what_the_other_baskets_would_have_given(new_store):
    store, without = (new_store(**SECRETIVE) for _ in "12")
    feed = secretive_feed()
    store.add(feed)
    without.add(each for each in feed if each["store"] != "secret")
    assert all("secret" in json.dumps(list(store.emitted(topic))) for topic in TOPICS)
    sent = {each["id"] for topic in TOPICS for each in store.emitted(topic)}
    store.forget({"where": {"store": "secret"}})

    def kept(store, topic):
        messages = (each for each in store.emitted(topic) if each.get("baskets") != 0)
        return {each["id"]: {**each, "revision": None} for each in messages}

    assert kept(store, "windows") == kept(without, "windows")
    for topic in ("alerts", "digests"):
        expected = kept(without, topic)
        assert kept(store, topic) == {id_: expected[id_] for id_ in expected.keys() & sent} != {}
    assert [json.loads(each["value"])["store"] for each in store.emitted("rejected")] == ["open"]

    store.add(messages(["ab"], "2024-04-20", store="open"))
    assert "secret " not in json.dumps([list(store.emitted(topic)) for topic in TOPICS])


def test_forget_leaves_the_messages_of_other_periods_and_a_miss_changes_nothing(new_store):
    store = new_store(**SECRETIVE)
    store.add(secretive_feed())
    before = list(store.emitted("windows"))
    assert store.forget({"where": {"store": "misspelt"}}) == 0
    assert list(store.emitted("windows")) == before

    store.forget({"where": {"store": "secret"}, "from": "2024-03-04", "to": "2024-03-05"})
    changed = [each for each in store.emitted("windows") if each not in before]
    assert {each["to"][:10] for each in changed} == {f"2024-03-0{day}" for day in "5678"}
    assert {each["group"].get("store") for each in changed} == {None, "secret"}


def test_keep_deletes_behind_the_watermark_and_rejects_what_is_older(new_store):
    store = new_store(blocks={"keep": "3d", "grace": "0s"}, monitor=[{"name": "m", "window": "2d"}])
    store.add([m for day in range(1, 10) for m in messages(["ab"], f"2024-03-0{day}")])
    assert [row["from"][:10] for row in store.query(kind="blocks")] == [
        f"2024-03-0{d}" for d in "6789"
    ]
    assert [window["baskets"] for window in store.emitted("windows")] == [2, 2, 2]
    assert "blocks.keep (3d)" in store.add(messages(["ab"], "2024-03-05")).first_rejected["reason"]


def test_the_command_asks_first(tmp_path):
    (tmp_path / "feed.jsonl").write_text(run("generate", "--baskets", 30, "--days", 3).stdout)
    run("load", "feed.jsonl", cwd=tmp_path)
    command = ["forget", "--from", "2024-01-03"]
    assert "Delete 10 baskets in 1 blocks" in run(*command, cwd=tmp_path, typed="n\n").stderr
    assert "give --yes" in run(*command, cwd=tmp_path, status=2).stderr
    assert run(*command, cwd=tmp_path, typed="y\n").stdout == "10 baskets deleted\n"
    assert "nothing matched" in run(*command, cwd=tmp_path).stdout
    assert (
        run("forget", "--to", "2024-01-02", "--yes", cwd=tmp_path).stdout == "10 baskets deleted\n"
    )
    assert (
        json.loads(run("query", "--format", "json", "--min-count", 9, cwd=tmp_path).stdout)[
            "baskets"
        ]
        == 10
    )


def test_a_watched_rule_does_not_tell_its_forgotten_counts(new_store):
    watch = {"name": "w", "antecedent": ["secret x"], "consequent": ["secret y"], "confidence": 0.1}
    store = new_store(**SECRETIVE | {"monitor": [{"name": "m", "window": "2d", "watch": [watch]}]})
    store.add(secretive_feed())
    assert "w" in [each.get("watch") for each in store.emitted("alerts")]
    store.forget({"where": {"store": "secret"}})
    store.add(messages(["ab"], "2024-03-12", store="open"))
    assert "w" not in [each.get("watch") for each in store.emitted("alerts")]

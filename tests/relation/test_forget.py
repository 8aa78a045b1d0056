import json
import random

import basketwatch as bw
from tests.processes import run
from tests.samples import messages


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
    assert sent == [(None, 0, 2), ("1", 0, 1), (None, 1, 1), ("2", 1, 0)]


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
    assert (
        run("forget", "--to", "2024-01-02", "--yes", cwd=tmp_path).stdout == "10 baskets deleted\n"
    )
    assert (
        json.loads(run("query", "--format", "json", "--min-count", 9, cwd=tmp_path).stdout)[
            "baskets"
        ]
        == 10
    )

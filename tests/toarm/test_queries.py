import random
from datetime import datetime

import pytest

import basketwatch as bw
from tests import oracle
from tests.samples import messages, random_feed, random_request

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def random_slice(rng):
    where, period = {}, {}
    if rng.random() < 0.3:
        where["store"] = rng.sample("1234", rng.randint(1, 3))
    if rng.random() < 0.15:
        where["weekday"] = rng.sample(WEEKDAYS, 4)
    if rng.random() < 0.15:
        where["month"] = rng.sample([1, 2, 3], 2)
    if rng.random() < 0.3:
        period["from"] = rng.choice(["2024", "2024-02", "2024-02-10"])
    if rng.random() < 0.3:
        period["to"] = rng.choice(["2024-03", "2024-03-12", "2025"])
    return {"where": where, **period}


def select(purchases, request):
    where = request.get("where", {})
    return [
        items
        for store, time, items in purchases
        if store in where.get("store", store)
        and WEEKDAYS[datetime.fromisoformat(time).weekday()] in where.get("weekday", WEEKDAYS)
        and int(time[5:7]) in where.get("month", range(13))
        and request.get("from", "") <= time < request.get("to", "9")
    ]


@pytest.mark.parametrize("seed", range(10))
def test_every_strategy_equals_the_oracle(seed, new_store):
    rng = random.Random(seed)
    blocks = {"context": ["store"], "support": rng.choice([0.01, 0.05, 0.1])}
    store = new_store(blocks=blocks)
    feed = random_feed(rng, sizes=rng.choice([(0, 0, 3, 120, 150), (0, 130), (0, 1, 20)]))
    for end in (len(feed) // 2, len(feed)):
        store.add(feed[end - len(feed) // 2 - 1 if end == len(feed) else 0 : end])
        purchases = oracle.purchases(feed[:end])
        for _ in range(12):
            request = random_request(rng) | random_slice(rng)
            baskets = select(purchases, request)
            expected = oracle.answer(baskets, request)
            for strategy in ("auto", "toarm", "scan", "auto"):
                result = store.query(request, strategy=strategy)
                assert oracle.keyed(result) == expected, (strategy, request)
                assert result.baskets == len(baskets)


def test_thin_blocks_are_rolled_up_and_a_late_basket_renews_the_roll_up(new_store):
    store = new_store(blocks={"context": ["store"], "support": 0.1})
    for day in range(1, 29):
        for shop in "12":
            store.add(messages(["ab"] * 5 + ["c"] * 5, f"2024-02-{day:02}", store=shop))

    def ask():
        result = store.query(kind="maximal", explain=True)
        return result.plan["strategy"], result.plan["tuples"], oracle.keyed(result)

    assert ask() == ("scan", 56, {("a", "b"): 280, ("c",): 280})
    assert ask() == ("toarm", 1, {("a", "b"): 280, ("c",): 280})
    store.add(messages(["c"], "2024-02-03", store="3"))
    assert ask() == ("scan", 57, {("a", "b"): 280, ("c",): 281})
    assert ask() == ("toarm", 1, {("a", "b"): 280, ("c",): 281})

    # A few thin blocks beside it are mined on the spot, as one more tuple.
    store.add(messages(["ab"] * 90, "2024-03-01", store="1"))
    assert ask() == ("toarm", 2, {("a", "b"): 370, ("c",): 281})


def test_nothing_matched_is_an_answer_with_a_hint(new_store):
    store = new_store(blocks={"context": ["store"]})
    assert store.query().hint == "no baskets are stored yet"
    store.add(messages(["ab"], "2024-03-04", store="1"))
    answer = store.query(id="q", where={"store": 2}).to_dict()
    assert (answer["id"], answer["status"], answer["baskets"], answer["rows"]) == ("q", "ok", 0, [])
    assert "2024-03-04T00:00:00Z to 2024-03-05T00:00:00Z" in answer["hint"]
    assert "'z'" in store.query(contains=["z"]).hint


@pytest.mark.parametrize(
    ("interval", "request_", "message"),
    [
        ("1d", {"where": {"stor": "1"}}, "did you mean 'store'"),
        ("1d", {"where": {"month": 13}}, "month '13' is not one of"),
        ("1d", {"where": {"weekday": "monday"}}, "not one of: mon"),
        ("1d", {"from": "2024-03-04T10:00"}, "2024-03-04T00:00:00Z and 2024-03-05T00:00:00Z"),
        ("1d", {"from": "March"}, "not a year, month, date or time"),
        ("1d", {"to": "2024-13"}, "not a year, month, date or time"),
        ("1d", {"from": "2025", "to": "2024"}, "is after"),
        ("1d", {"contains": [["a"]]}, "an item must be text"),
        ("1w", {"where": {"weekday": "mon"}}, "would split blocks"),
        ("1w", {"where": {"quarter": 1}}, "would split blocks"),
        ("1w", {"from": "2024-03"}, "2024-02-26T00:00:00Z and 2024-03-04T00:00:00Z"),
    ],
)
def test_a_bad_selection_names_the_cause(new_store, interval, request_, message):
    store = new_store(blocks={"context": ["store"], "interval": interval})
    with pytest.raises(bw.InputError, match=message):
        store.query(request_)

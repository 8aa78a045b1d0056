"""A query reads one moment of the relation. It never writes, and never waits for the writer."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from basketwatch.baskets.basket_table import BasketTable
from basketwatch.baskets.merging import merge_baskets
from basketwatch.baskets.segment import Names, Segment
from basketwatch.log.entries import Add, Header
from basketwatch.log.segments import decode_segment, encode_segment
from basketwatch.mining.rows import Rows
from basketwatch.storage.table import Table
from tests.samples import messages, random_feed, random_request


def test_a_query_writes_nothing(new_store):
    store, rng = new_store(blocks={"context": ["store"]}), random.Random(1)
    feed = random_feed(rng)
    for first in range(0, len(feed), 50):
        store.add(feed[first : first + 50])
    assert store.relation.snapshot.unfolded
    before = list(store.relation.table.scan(""))
    for _ in range(20):
        assert store.query(random_request(rng)).baskets
    assert list(store.relation.table.scan("")) == before


def test_a_query_is_answered_while_the_writer_is_in_a_fold(new_store, monkeypatch):
    store, write = new_store(), Table.write
    store.add(messages(["ab"] * 200, "2024-03-04T12:00"))
    writing, answered = threading.Event(), threading.Event()

    def held_up(table, changes, sync=False):
        if None in changes.values():
            writing.set()
            assert answered.wait(60)
        write(table, changes, sync)

    monkeypatch.setattr(Table, "write", held_up)
    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(store.add, messages(["c"], "2024-03-05T12:00"))
        assert writing.wait(60)
        assert store.query(to="2024-03-05").baskets == 200
        answered.set()
        adding.result()


def test_a_snapshot_still_has_the_segments_that_a_fold_has_removed(new_store):
    store = new_store()
    store.add(messages(["ab"] * 200, "2024-03-04T12:00"))
    snapshot = store.relation.snapshot
    store.add(messages(["c"], "2024-03-04T13:00") + messages(["c"], "2024-03-05T12:00"))
    store.relation.cache.clear()
    assert (snapshot.census().baskets, store.relation.snapshot.census().baskets) == (200, 202)


def test_a_new_column_is_joined_merged_and_packed_with_no_code_of_its_own():
    def table(keys, **columns):
        columns = {"key": keys, "context": [0] * len(keys), **columns}
        return BasketTable({n: np.array(v) for n, v in columns.items()}, Rows.of([[0]] * len(keys)))

    merged = merge_baskets(BasketTable.join([table([1, 2]), table([2, 3], till=[7, -(2**63)])]))
    entry = Add(Segment(merged), Names(["tea"], [()]), Header(layout={}, made_us=0))
    back = decode_segment(encode_segment(entry)).segment.baskets
    assert back.tuples("key", "till") == [(1, 0), (2, 7), (3, -(2**63))]

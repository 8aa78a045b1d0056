"""Puts the messages of files in time order. They wait on disk, so they may outgrow memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import orjson
from aiokafka.partitioner import murmur2

from basketwatch.baskets.fields import is_blank, value_at
from basketwatch.errors import InputError
from basketwatch.messages import Rejected
from basketwatch.settings import Settings
from basketwatch.sources import near_json
from basketwatch.sources.batch import Batch
from basketwatch.sources.decoder import Decoder
from basketwatch.sources.message_fields import Remembered
from basketwatch.sources.rejection import paths_read, reject

_MAX_VALUE_BYTES = 1_030_000


class Outgoing(NamedTuple):
    time_us: int | None  # None for a bad message
    hash: int  # chooses the partition
    key: bytes | None
    value: bytes


class SortedFeed:
    """Messages to send, and the rejections of those that a worker could not be handed."""

    def __init__(self, database: sqlite3.Connection, settings: Settings) -> None:
        self.size = self.accepted = 0  # to send, and those of them that a worker will count
        self.first_rejected: Rejected | None = None
        self._database, self._settings = database, settings
        self._decoder, self._paths = Decoder(settings), paths_read(settings)
        self._routes = Remembered(self._route)
        database.executescript(f"""
            pragma journal_mode = off;
            create table messages ({", ".join(Outgoing._fields)});
            create table unsent (rejected)""")

    def add(self, batch: Batch, now_us: int) -> None:
        decoded = self._decoder.decode(batch, now_us)
        rows = decoded.messages.tuples("offset", "time_us", "context", "key")
        by_line = {row[0]: row[1:] for row in rows}
        messages, unsent = [], []
        for index, (value, line) in enumerate(zip(batch.values, batch.positions, strict=True)):
            if value is None or len(value) > _MAX_VALUE_BYTES or index in batch.faults:
                reason = batch.faults.get(index, "the message is larger than Kafka takes")
                unsent.append([orjson.dumps(reject(batch, index, reason, self._paths))])
            elif line in by_line:
                named = with_id(value, self._settings.input.id, batch.origin.place(line))
                messages.append(self._sound(named, *by_line[line]))
            else:
                messages.append(Outgoing(None, line, None, value))
        self._database.executemany("insert into messages values (?, ?, ?, ?)", messages)
        self._database.executemany("insert into unsent values (?)", unsent)
        self.size += len(messages)
        self.accepted += sum(each.time_us is not None for each in messages)
        self.first_rejected = self.first_rejected or next(iter(decoded.rejected), None)

    def messages(self) -> Iterator[Outgoing]:
        """By time, then as they came. Bad ones go first, for a worker to reject and keep."""
        rows = self._database.execute("select * from messages order by time_us, rowid")
        return map(Outgoing._make, rows)

    def unsent(self) -> Iterator[Rejected]:
        rows = self._database.execute("select rejected from unsent order by rowid")
        return (orjson.loads(rejected) for (rejected,) in rows)

    def _sound(self, value: bytes, time_us: int, context: int, identity: int) -> Outgoing:
        # A block that stays in one partition is mined once, where it is read.
        hash_, key = self._routes[context] if self._settings.blocks.context else (identity, None)
        return Outgoing(time_us, hash_, key, value)

    def _route(self, context: int) -> tuple[int, bytes]:
        key = "/".join(self._decoder.labels.contexts.labels[context]).encode()
        return murmur2(key) & 0x7FFFFFFF, key


@contextmanager
def sorted_feed(batches: Iterable[Batch], settings: Settings, now_us: int) -> Iterator[SortedFeed]:
    # With no name, SQLite keeps the database in a temporary file that goes with the process.
    with closing(sqlite3.connect("")) as database:
        try:
            feed = SortedFeed(database, settings)
            for batch in batches:
                feed.add(batch, now_us)
            yield feed
        except sqlite3.OperationalError as error:
            raise InputError(
                f"cannot sort the messages ({error}); set TMPDIR to a folder with room"
            ) from None


def with_id(value: bytes, path: str, place: str) -> bytes:
    """A basket without an id gets its place in the file, so that a second send changes nothing."""
    if not is_blank(value_at(near_json.parse(value), path)):
        return value
    return value.rstrip()[:-1] + b"," + orjson.dumps({path: place})[1:]

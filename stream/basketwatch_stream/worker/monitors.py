"""Runs the monitors. Each belongs to the owner of one partition of the queries topic."""

import logging
import time
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, takewhile

import msgspec
from xxhash import xxh3_64_intdigest

from basketwatch.log.entries import Note
from basketwatch.messages import Emitted
from basketwatch.monitor.checkpoints import checkpoint_note, stored_checkpoint
from basketwatch.monitor.monitor import Monitor
from basketwatch.monitor.pacing import Pace
from basketwatch.settings import MonitorSettings
from basketwatch.storage.relation import Relation
from basketwatch_stream.kafka.blocks_topic import checkpoint_records
from basketwatch_stream.kafka.errors import DeniedError
from basketwatch_stream.kafka.output import read_news, records_of
from basketwatch_stream.kafka.sending import KafkaRecord
from basketwatch_stream.metrics import Metrics
from basketwatch_stream.worker.forgotten import heeding
from basketwatch_stream.worker.state import Worker

log = logging.getLogger(__name__)
_TICK_SECONDS = 0.1
_CHECKPOINT_SECONDS = 0.2


async def run_monitors(worker: Worker) -> None:
    while True:
        partitions, term = len(await worker.cluster.partitions("queries")), _term(worker)
        await worker.follower.until_whole()  # also for the checkpoints of the last owner
        with ExitStack() as started:
            runs = [
                _Run(worker, started.enter_context(closing(await _start(worker, settings))), term)
                for settings in worker.relation.settings.monitor
                if xxh3_64_intdigest(settings.name.encode()) % partitions in worker.duties
            ]
            while _term(worker) == term:
                worker.monitor_rounds += 1
                if not any([await run.advance() for run in runs]):
                    await worker.follower.news(_TICK_SECONDS)


def _term(worker: Worker) -> Hashable:
    """When this changes, the monitors start again from their checkpoints."""
    follower, relation = worker.follower, worker.relation
    orders = len(relation.snapshot.asked_orders), len(relation.notes("rerun"))
    return worker.generation, follower.whole, follower.complete_at, orders


async def _start(worker: Worker, settings: MonitorSettings) -> Monitor:
    sent = []
    if stored_checkpoint(worker.relation, settings).lacks_journal:
        try:
            sent = await read_news(worker.cluster)
        except DeniedError as error:
            log.warning(
                "%s cannot withdraw what an earlier release sent: %s", settings.title, error
            )
    return await worker.in_thread(partial(Monitor, settings, worker.relation, sent=sent))


class _Run:
    """One monitor, for one term."""

    def __init__(self, worker: Worker, monitor: Monitor, term: Hashable) -> None:
        self._worker, self._monitor, self._term = worker, monitor, term
        self._pace = Pace()
        self._revising_since_s: float | None = None

    async def advance(self) -> bool:
        """Returns whether anything moved. Late data alone waits for the pace."""
        monitor, now_s = self._monitor, time.monotonic()
        if not monitor.is_pressing:
            if not (self._pace.is_due(now_s) and monitor.has_late_data):
                return False
            self._revising_since_s = now_s
        moved = await self._send_some()
        if self._revising_since_s is not None and not monitor.is_in_round:
            self._pace.revised(self._revising_since_s, time.monotonic())
            self._revising_since_s = None
        return moved or monitor.is_in_round

    async def _send_some(self) -> bool:
        """Claim some messages, send them, then checkpoint."""
        worker, monitor, send = self._worker, self._monitor, self._worker.cluster.send
        before = monitor.checkpoint()
        records = await worker.in_thread(_some_records, monitor.catch_up(), worker.metrics)
        if records:
            await worker.follower.catch_up()  # for an order to forget what they were made from
        if _term(worker) != self._term:
            return True
        if not (records or monitor.has_moved):
            return False
        claim = checkpoint_note(monitor.settings, monitor.claim(before))
        await send("blocks", _note_records(worker.relation, [claim]))
        for topic, some in records.items():
            await send(topic, some, heeding(monitor.forgotten_to))
        await send("blocks", _note_records(worker.relation, monitor.notes()))
        return True


def _some_records(steps: Iterator[list[Emitted]], metrics: Metrics) -> dict[str, list[KafkaRecord]]:
    records: dict[str, list[KafkaRecord]] = {}
    began = last = time.monotonic()
    for step in steps:
        for emitted in step:
            records.setdefault(emitted.topic, []).extend(records_of(emitted))
        before, last = last, time.monotonic()
        metrics.slide_seconds.observe(last - before)
        if last - began > _CHECKPOINT_SECONDS:
            break
    return records


def _note_records(relation: Relation, notes: Iterable[Note]) -> list[KafkaRecord]:
    """With tombstones for the parts that a note had when it was longer."""
    records: list[KafkaRecord] = []
    for note in notes:
        own: list[KafkaRecord] = [(f"1/monitor/{note.name}", None)]
        if note.value is not None:
            own = checkpoint_records(note.name, msgspec.Raw(note.value))
        parts = (f"{number}/monitor/{note.name}" for number in count(len(own) - 1))
        surplus = takewhile(partial(relation.note, "part"), parts)
        records += [*own, *((f"1/part/{part}", None) for part in surplus)]
    return records

"""The embedded store: the Kafka worker's pipeline, driven by calls."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import TracebackType
from typing import Any, get_args

import msgspec

from basketwatch.answers.request import Slice, parse_request
from basketwatch.answers.result import Result
from basketwatch.baskets.segment import Segment
from basketwatch.baskets.times import instant_us
from basketwatch.durations import wall_clock_us
from basketwatch.errors import InputError
from basketwatch.log.progress import Progress
from basketwatch.messages import Emitted, OutputTopic, Rejected
from basketwatch.monitor.checkpoints import Checkpoint, expiry_due
from basketwatch.monitor.forgotten import Traces
from basketwatch.monitor.monitor import Monitor, check_monitors
from basketwatch.monitor.rewriting import put_back, remove_traces
from basketwatch.pipeline.windowing import Windowing
from basketwatch.query.queries import Queries
from basketwatch.settings import Config, MonitorSettings, Settings, contents_of
from basketwatch.sources.batch import Batch
from basketwatch.sources.decoder import Decoded, Decoder
from basketwatch.sources.files.coded import CodedBatch
from basketwatch.sources.python_objects import batches_of
from basketwatch.storage import outbox, provenance
from basketwatch.storage.forgetting import EXPIRY, Forget
from basketwatch.storage.relation import Relation
from basketwatch.storage.selection import Selection
from basketwatch.storage.table import Changes, Table
from basketwatch.validation import convert, unknown

OnSlide = Callable[[str], None]


@dataclass
class Intake:
    """What became of the messages given to `add` or `load`."""

    accepted: int = 0
    rejected: int = 0
    first_rejected: Rejected | None = None

    def note_rejected(self, rejected: Sequence[Rejected]) -> None:
        self.rejected += len(rejected)
        self.first_rejected = self.first_rejected or next(iter(rejected), None)


class Store:
    """Baskets and their pattern relation in a folder. It takes one writer and any readers."""

    def __init__(
        self,
        folder: str | Path,
        config: Config = None,
        read_only: bool = False,
        clock_us: Callable[[], int] = wall_clock_us,
    ) -> None:
        given = contents_of(config)
        table, self._clock_us = Table(Path(folder), read_only), clock_us
        with ExitStack() as on_failure:
            on_failure.callback(table.close)
            writer = None if read_only else provenance.EMBEDDED
            self.settings = provenance.settings_for(table, given, writer)
            check_monitors(self.settings)
            if writer:
                table.write(provenance.about_changes(self.settings, writer))
            self.relation = Relation(table, self.settings)
            on_failure.pop_all()
        self._table, self._queries = table, Queries(self.relation)
        self._writing = threading.Lock()
        self._decoder = Decoder(self.settings)
        self._monitors: list[Monitor] = []

    def __enter__(self) -> Store:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def add(self, messages: Iterable[Any]) -> Intake:
        """Add messages: dicts as on the topic, or their JSON. On return they are safe on disk."""
        if isinstance(messages, Mapping | str | bytes):
            raise InputError("add takes a list of messages; put a single one in a list")
        relation, intake, watermark_us = self.relation, Intake(), None
        with self._writing:
            windowing = Windowing(self.settings, self._decoder, Progress(), mines=False)
            for decoded, now_us in self._decoded(batches_of(iter(messages)), intake):
                windowing.add(decoded, 0, now_us)
                hand_in = windowing.due(now_us, caught_up=False, everything=True)
                segments = [hand_in.segment.data] if hand_in and hand_in.segment else []
                relation.apply(segments, self._rejecting(decoded.rejected))
                watermark_us = hand_in.progress.watermark_us if hand_in else watermark_us
            self._advance(watermark_us, intake, None)
            self._table.tidy()
        return intake

    def load(self, batches: Iterable[Batch], on_slide: OnSlide | None = None) -> Intake:
        """Add batches in any order, then close every block and run the monitors.

        If reading them fails on bad input, those read so far are stored and no block closes.
        """
        relation, intake, watermark_us = self.relation, Intake(), None
        with self._writing:
            try:
                for decoded, _ in self._decoded(batches, intake):
                    segment = Segment(decoded.records, voids=decoded.voids)
                    labels = decoded.item_labels, self._decoder.labels.contexts.labels
                    relation.hold(segment, *labels, self._rejecting(decoded.rejected))
            except InputError:
                relation.settle(relation.unsettled())
                raise
            relation.settle(relation.unsettled())
            if intervals := relation.intervals():
                # A till whose clock is ahead must not close blocks that have not begun.
                last = min(intervals[-1], relation.calendar.interval_at(self._clock_us()))
                watermark_us = relation.calendar.start_us(last + 1)
            self._advance(watermark_us, intake, on_slide)
        return intake

    def query(self, request: Mapping[str, Any] | None = None, **fields: Any) -> Result:
        """Answer a request, given as a dict or as keywords."""
        if request is not None and fields:
            fields = {**request, **fields}
        return self._queries.ask(parse_request(fields or request or {}))

    def forget(self, blocks: Mapping[str, Any]) -> int:
        """Delete the blocks that `where`, `from` and `to` select. Returns how many baskets went."""
        slice_ = convert(blocks, Slice, "field")
        relation, order = self.relation, Forget(slice_.where, slice_.from_, slice_.to)
        with self._writing:
            selection = Selection(relation.calendar, self.settings.blocks.context, order)
            found = [at for at in relation.intervals(selection) if relation.pieces(at, selection)]
            # Messages go first, since a second try could not tell what the first had deleted.
            removed = remove_traces(relation, Traces(relation, order, found)) if found else []
            self._monitors = []
            deleted = relation.forget(EXPIRY, order, {})
            self._run_monitors(None)
            put_back(relation, removed)
        return deleted

    def emitted(self, topic: OutputTopic) -> Iterator[dict[str, Any]]:
        """The messages that a worker would have sent to one of its output topics."""
        if topic not in get_args(OutputTopic):
            raise unknown("topic", topic, get_args(OutputTopic))
        return (message for _, message in outbox.read_emitted(self._table, topic))

    def backtest(self, monitor: str | Mapping[str, Any]) -> Iterator[Emitted]:
        """What a monitor would have sent over the stored history. Nothing is kept.

        `monitor` is the name of one in the settings, or a `[[monitor]]` section as a dict.
        """
        if isinstance(monitor, str):
            settings = self.settings.monitor_named(monitor)
        else:
            settings = convert({"name": "backtest", **monitor}, MonitorSettings, "setting")
            check_monitors(Settings(self.settings.blocks, monitor=(settings,)))
        return Monitor(settings, self.relation, Checkpoint()).replay()

    def close(self) -> None:
        with self._writing:
            self._table.close()

    def _decoded(self, batches: Iterable[Batch], intake: Intake) -> Iterator[tuple[Decoded, int]]:
        """Each batch, and the time at which it was read."""
        for batch in batches:
            now_us = self._clock_us()
            decoded = self._decode(batch, now_us)
            intake.accepted += decoded.records.size
            intake.note_rejected(decoded.rejected)
            yield decoded, now_us

    def _advance(self, watermark_us: int | None, intake: Intake, on_slide: OnSlide | None) -> None:
        """Make all that was written safe on disk, and do what is due at the new watermark."""
        relation, was_open = self.relation, self.relation.open_interval
        relation.apply([], {}, watermark_us, sync=True)
        if relation.open_interval != was_open:
            relation.settle_closed()
        self._report_voids(intake)
        self._run_monitors(on_slide)
        if expiry := expiry_due(relation):
            self._expire(expiry)

    def _decode(self, batch: Batch, now_us: int) -> Decoded:
        def decode(messages: Batch) -> Decoded:
            kept_from, contexts = self.relation.kept_from, self.relation.labels.contexts
            return self._decoder.decode(messages, now_us, kept_from, contexts)

        return batch.decoded(decode) if isinstance(batch, CodedBatch) else decode(batch)

    def _expire(self, order: Forget) -> None:
        """Stored windows and alerts go too, if their last pane does."""
        calendar, selection = self.relation.calendar, self.relation.select(order)

        def expired(to: str) -> bool:
            return selection.covers(calendar.interval_at(instant_us(calendar.zone, to)) - 1)

        self.relation.forget(EXPIRY, order, outbox.drop_changes(self._table, expired))

    def _report_voids(self, intake: Intake) -> None:
        if voids := self.relation.unmatched_voids():
            reports = [void.report for void in voids]
            self._table.write(self._rejecting(reports))
            self.relation.mark_reported(voids)
            intake.note_rejected(reports)

    def _run_monitors(self, on_slide: OnSlide | None) -> None:
        """If a run is interrupted, the next starts over from the stored checkpoints."""
        monitors = self._monitors or [
            Monitor(each, self.relation) for each in self.settings.monitor
        ]
        self._monitors = []
        for monitor in monitors:
            # The last step has no messages, and stores where the monitor has come to rest.
            for emitted in chain(monitor.catch_up(), [[]]):
                checkpoint = {monitor.key: msgspec.json.encode(monitor.checkpoint())}
                self._table.write({**outbox.emit_changes(self._table, emitted), **checkpoint})
                if on_slide and emitted:
                    on_slide(emitted[0].message["to"])
        self._monitors = monitors

    def _rejecting(self, rejected: Iterable[Rejected]) -> Changes:
        return outbox.emit_changes(self._table, [Emitted("rejected", dict(r)) for r in rejected])


def open(folder: str | Path, config: Config = None, read_only: bool = False) -> Store:
    """Open or create a store. `config` is a settings file, or its contents as a dict."""
    return Store(folder, config, read_only)

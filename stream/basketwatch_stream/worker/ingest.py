"""The windowing agent: from fetches of baskets to segments on the blocks topic."""

from dataclasses import dataclass
from functools import partial

from aiokafka import TopicPartition
from msgspec.structs import replace

from basketwatch.blocks.batch import Batch, Origin
from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.watermark import Progress
from basketwatch.blocks.windowing import HandIn, Windowing
from basketwatch.messages import Rejected
from basketwatch.relation.forgetting import Forgotten
from basketwatch.store import wall_clock_us
from basketwatch_stream.kafka.blocks_topic import segment_records, state_record
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.worker.context import Context
from basketwatch_stream.worker.cursors import Cursor
from basketwatch_stream.worker.transport import Fetch


@dataclass(frozen=True)
class _Owned:
    generation: int
    cursor: Cursor
    windowing: Windowing


class Ingest:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._decoder = Decoder(context.relation.settings)
        blocks = context.relation.settings.blocks
        self._forgotten = Forgotten(context.relation.orders, blocks, self._decoder.labels)
        self._owned: dict[TopicPartition, _Owned] = {}

    async def take(self, delivered: Fetch) -> None:
        """The commit order. A crash between any two steps only repeats what merging absorbs."""
        context, number = self._context, delivered.partition.partition
        owned = await self._own(delivered.partition)
        fetch = await owned.cursor.accept(delivered)
        if fetch is None or not fetch.end:
            return
        rejected, hand_in = await context.in_thread(self._window, owned.windowing, fetch)
        await send_rejected(context.cluster, rejected)
        if hand_in is None:
            return
        if hand_in.segment:
            await context.cluster.send("blocks", segment_records(hand_in.segment))
        await context.cluster.send("blocks", [state_record(f"progress/{number}", hand_in.progress)])
        await owned.cursor.commit(hand_in.progress.resume_at)

    def _window(self, windowing: Windowing, fetch: Fetch) -> tuple[list[Rejected], HandIn | None]:
        (topic, number), now_us, rejected = fetch.partition, wall_clock_us(), []
        if fetch.end > fetch.start:
            origin = Origin(f"{topic}:{number}", {"topic": topic, "partition": number})
            batch = Batch(origin, fetch.values, fetch.offsets)
            decoded = self._decoder.decode(batch, now_us, self._context.relation.kept_from)
            windowing.add(decoded, fetch.end, now_us)
            rejected = decoded.rejected
        return rejected, windowing.due(now_us, fetch.caught_up)

    async def _own(self, partition: TopicPartition) -> _Owned:
        """After a rebalance, what was held is dropped, and read again from the committed offset."""
        generation = self._context.generation
        self._owned = {at: own for at, own in self._owned.items() if own.generation == generation}
        if partition not in self._owned:
            cursor = Cursor(self._context.app, self._context.cluster, partition)
            windowing = await self._resume(partition.partition, cursor)
            self._owned[partition] = _Owned(generation, cursor, windowing)
        return self._owned[partition]

    async def _resume(self, partition: int, cursor: Cursor) -> Windowing:
        context, settings = self._context, self._context.relation.settings
        await context.follower.catch_up()
        progress = context.follower.progress().get(partition, Progress())
        progress = replace(progress, offset=await cursor.start(read_before=progress.offset))
        # With no context, each of several partitions sees only a part of every block.
        alone = len(await context.cluster.partitions("baskets")) == 1
        mines = alone or bool(settings.blocks.context)
        forgotten = partial(self._forgotten.among, partition=partition)
        return Windowing(settings, self._decoder, progress, partition, mines, forgotten)

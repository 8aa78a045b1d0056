"""The faults. Each leaves two workers, a and b, running."""

import resource
import shutil
import signal
import time
from functools import partial

from aiokafka.admin import NewPartitions
from aiokafka.protocol.admin import DeleteGroupsRequest

from tests.processes import eventually, run

STEPS = ["rejected", "segment", "progress", "commit", "watermark"]
MONITOR_STEPS = ["claim", "windows", "alerts", "checkpoint"]
FOLD_STEPS = ["voids", "slabs", "last slab", "reading back", "tombstones", "last tombstone"]
CODECS = ["gzip", "snappy", "lz4", "zstd"]


def killed_at_random(trial):
    with trial.under_load():
        trial.workers[trial.any_worker()].stop(signal.SIGKILL)
        trial.start(*trial.dead())


def killed_before(step, trial):
    with trial.under_load():
        trial.trap.write_text(step)
        (name,) = eventually(trial.dead)
        assert trial.workers[name].process.returncode == -signal.SIGKILL
    trial.start(name)


def disks_wiped(trial):
    with trial.under_load():
        for name, worker in trial.workers.items():
            worker.stop(signal.SIGKILL)
            shutil.rmtree(trial.store(name))
        trial.start("a", "b")
    assert "caught up from offset 0 " in trial.workers["a"].output()


def worker_joins_and_leaves(trial):
    with trial.under_load():
        trial.start("c")
        time.sleep(1)
        assert trial.workers.pop("c").stop() == 0


def frozen_past_its_session(trial):
    frozen, other = (trial.workers[name] for name in trial.rng.sample("ab", 2))
    with trial.under_load():
        before = len(other.output())
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: "queries [0, 1, 2]" in other.output()[before:])
            time.sleep(2)
        finally:
            frozen.process.send_signal(signal.SIGCONT)


def leader_killed(trial):
    """The broker that leads the blocks topic: the only one, in a cluster of one."""
    with trial.under_load():
        leader = _leader(trial)
        trial.brokers.kill(leader)
        if len(trial.brokers.nodes) == 1:
            trial.brokers.start(leader)
        else:
            days = len(trial.sales.days)
            eventually(lambda: len(trial.sales.days) > days + 2)
    if len(trial.brokers.nodes) > 1:
        trial.check()
        trial.brokers.start(leader)


def writes_refused(trial):
    """The kernel refuses every write that makes a file larger than 20 kB."""
    name = trial.any_worker()
    assert trial.workers[name].stop() == 0
    trial.start(name)  # with a short log, to which the limit applies too
    with trial.under_load():
        process = trial.workers[name].process
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
        assert process.wait(120) > 0
        assert "cannot use the store" in trial.workers[name].output()
    trial.start(name)


def disk_full(trial):
    """It needs the right to mount a file system in a namespace."""
    mount = 'mkdir -p "$0" && mount -t tmpfs -o size=400k full "$0" && exec "$@"'
    with trial.under_load():
        trial.start("c", wrapper=["unshare", "-rm", "sh", "-c", mount, trial.store("c")], ready="")
        worker = trial.workers.pop("c")
        assert worker.process.wait(300) > 0
        assert "No space left on device" in worker.output()


def store_damaged(trial):
    name = trial.any_worker()
    with trial.under_load():
        assert trial.workers[name].stop() == 0
        for file in (trial.store(name) / "relation").glob("*.sst"):
            data = file.read_bytes()
            file.write_bytes(data[:100] + trial.rng.randbytes(len(data) - 100))
        trial.start(name)
        assert "is damaged" in trial.workers[name].output()


def chunk_damaged(trial):
    """Only the input can mend it: compaction drops the good copy, and no disk has it."""
    trial.stop_all()
    standing = trial.kafka.segments()
    chunks = [
        r for r in trial.kafka.records("blocks") if r.key.decode().rpartition("/")[0] in standing
    ]
    chunk = trial.rng.choice(chunks[-6:])
    trial.kafka.produce_keyed("blocks", [(chunk.key, chunk.value[:-5] + b"wrong")])
    _compact(trial, lambda offsets: chunk.offset not in offsets)
    for name in "ab":
        shutil.rmtree(trial.store(name))
    trial.start("a", "b")
    days = len(trial.sales.days)
    eventually(lambda: all(trial.held(name, days) == trial.expected(days) for name in "ab"))
    assert "fails its checksum" in trial.workers["a"].output() + trial.workers["b"].output()


def blocks_compacted(trial):
    name = trial.any_worker()
    with trial.under_load():
        marks = {r.offset for r in trial.kafka.records("blocks") if b"/progress/0" in r.key}
        _compact(trial, marks.isdisjoint)
        assert trial.workers[name].stop() == 0
        shutil.rmtree(trial.store(name))
        trial.start(name)


def blocks_topic_deleted(trial):
    """The last resort, when Kafka's only copy is corrupt."""
    trial.stop_all()
    length = trial.kafka.records("blocks")[-1].offset + 1
    trial.admin(lambda admin: admin.delete_topics([trial.topic("blocks")]))
    eventually(lambda: trial.topic("blocks") not in trial.admin(lambda admin: admin.list_topics()))
    shutil.rmtree(trial.store("a"))
    trial.start("a")
    # Once the new topic is as long as the old, only its records tell that b's folder is stale.
    trial.kafka.produce_keyed("blocks", [(b"1/part/0/padding", None)] * length)
    assert "made anew" in run(*trial.kafka.worker_arguments("b"), status=2).stderr
    for name in "bc":
        shutil.rmtree(trial.store(name), ignore_errors=True)
    trial.start("b")


def repeated_and_unkeyed(trial):
    async def send(producer, day):
        again = day + trial.sales.days[len(trial.sales.days) // 2]
        await trial.send(producer, [(None, value) for _, value in day + again[::2]])

    with trial.under_load(send):
        pass


def transactions_aborted(trial):
    async def send(producer, day):
        await producer.begin_transaction()
        await trial.send(producer, [(key, value.replace(b"-", b"-x", 1)) for key, value in day])
        await producer.abort_transaction()
        async with producer.transaction():
            await trial.send(producer, day)

    with trial.under_load(send, transactional_id=trial.kafka.prefix):
        pass


def compressed_with(codec, trial):
    with trial.under_load(compression_type=codec):
        pass


def partitions_added(trial):
    topic = trial.topic("baskets")
    count = len(trial.admin(lambda admin: admin.describe_topics([topic]))[0]["partitions"])
    with trial.under_load():
        trial.admin(lambda admin: admin.create_partitions({topic: NewPartitions(count + 1)}))
    repeated_and_unkeyed(trial)  # a new producer knows the new partition


def offsets_expired(trial):
    """Deleting the group leaves what their expiry leaves."""

    async def delete_group(admin):
        coordinator = await admin.find_coordinator(trial.kafka.prefix)
        request = DeleteGroupsRequest([trial.kafka.prefix])
        return (await admin._send_request(request, coordinator)).results[0][1] == 0

    with trial.under_load():
        trial.stop_all()
        eventually(lambda: trial.admin(delete_group))
        trial.start("a", "b")


def _leader(trial):
    (topic,) = trial.admin(lambda admin: admin.describe_topics([trial.topic("blocks")]))
    return topic["partitions"][0]["leader"]


def _compact(trial, done):
    trial.kafka.compact(lambda records: done({record.offset for record in records}))


KILLS = [killed_at_random, *(partial(killed_before, step) for step in STEPS + MONITOR_STEPS)]
FOLD_KILLS = [partial(killed_before, step) for step in FOLD_STEPS]
WORKERS = [worker_joins_and_leaves, frozen_past_its_session, offsets_expired, leader_killed]
DISKS = [
    disks_wiped,
    writes_refused,
    store_damaged,
    chunk_damaged,
    blocks_compacted,
    blocks_topic_deleted,
]
INPUT = [
    repeated_and_unkeyed,
    transactions_aborted,
    partitions_added,
    *(partial(compressed_with, codec) for codec in CODECS),
]

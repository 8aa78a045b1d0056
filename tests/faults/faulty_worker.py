"""A worker that dies as by kill -9, or freezes, just before the step that a file names.

Its first argument is that file. The first worker to reach the step deletes it.
"""

import os
import signal
import sys
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from basketwatch_stream.cli import main
from basketwatch_stream.kafka import blocks_topic
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.worker import folding, transport, watchdog
from basketwatch_stream.worker.cursors import Cursor

TRAP, FLAW = Path(sys.argv.pop(1)), sys.argv.pop(1)
send, commit, accept, sent_last = Cluster.send, Cursor.commit, Cursor.accept, [""]
publish, folding_now = folding.publish, ContextVar("folding", default=False)


def die_if_trapped(steps):
    with suppress(FileNotFoundError):
        text = TRAP.read_text()
        if text and (step := text.removeprefix("freeze before ")) in steps:
            TRAP.unlink()
            os.kill(os.getpid(), signal.SIGKILL if step == text else signal.SIGSTOP)


async def send_or_die(cluster, role, messages, *headers):
    messages = list(messages)
    if folding_now.get() and messages:
        return await send_for_a_fold(cluster, role, messages)
    steps = {key.split("/")[1] if role == "blocks" else role for key, _ in messages} - {"part"}
    if steps == {"monitor"}:
        steps = {"checkpoint" if sent_last[0] == "windows" else "claim"}
    if steps & {"windows", "checkpoint"}:
        (sent_last[0],) = steps
    die_if_trapped(steps)
    return await send(cluster, role, messages, *headers)


async def send_for_a_fold(cluster, role, messages):
    kind = "void" if role == "rejected" else "slab" if messages[0][1] else "tombstone"
    die_if_trapped({f"{kind}s"})
    if await send(cluster, role, messages[:-1]) is not None:
        die_if_trapped({f"last {kind}"})
    offset = await send(cluster, role, messages[-1:])
    die_if_trapped({"reading back"} if kind == "slab" else ())
    return offset


async def publish_marked(worker, step):
    with folding_now.set(True):
        return await publish(worker, step)


async def commit_or_die(cursor, offset):
    die_if_trapped({"commit"})
    await commit(cursor, offset)


async def accept_and_commit(cursor, fetch):
    if accepted := await accept(cursor, fetch):
        await commit(cursor, accepted.end)
    return accepted


async def accept_nothing(cursor, fetch):
    if fetch.values:
        watchdog._STALL_SECONDS = 8


Cluster.send, Cursor.commit, folding.publish = send_or_die, commit_or_die, publish_marked
blocks_topic.CHUNK_BYTES = 20_000 if FLAW == "default session" else 3000  # so slabs have several
if FLAW != "default session":
    transport._SESSION_MS = 4000
if FLAW == "commits first":
    Cursor.accept = accept_and_commit
if FLAW == "reads nothing":
    Cursor.accept = accept_nothing
main()

"""A worker that dies as by kill -9, just before a given step of its commit."""

import os
import signal
import sys

from basketwatch_stream.cli import main
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.worker.cursors import Cursor

STEP, SENT = sys.argv.pop(1), set()
send, commit = Cluster.send, Cursor.commit


async def send_or_die(cluster, role, messages):
    messages = list(messages)
    keys = [f"{role}/{key}" for key, _ in messages]
    step = "checkpoint" if "/monitor/" in "".join(keys) and "windows" in SENT else ""
    SENT.update([role] if keys else [])
    if step == STEP or any(STEP in key for key in keys):
        os.kill(os.getpid(), signal.SIGKILL)
    return await send(cluster, role, messages)


async def commit_or_die(cursor, offset):
    if STEP == "commit":
        os.kill(os.getpid(), signal.SIGKILL)
    await commit(cursor, offset)


Cluster.send, Cursor.commit = send_or_die, commit_or_die
main()

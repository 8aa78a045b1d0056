"""A worker that dies as by kill -9 just before the step that a file names.

Its first argument is that file. The first worker to reach the step deletes it.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from basketwatch_stream.cli import main
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.worker import transport, watchdog
from basketwatch_stream.worker.cursors import Cursor

TRAP, FLAW = Path(sys.argv.pop(1)), sys.argv.pop(1)
send, commit, accept, sent_last = Cluster.send, Cursor.commit, Cursor.accept, [""]


def die_if_trapped(steps):
    with suppress(FileNotFoundError):
        if (step := TRAP.read_text()) and step in steps:
            TRAP.unlink()
            os.kill(os.getpid(), signal.SIGKILL)


async def send_or_die(cluster, role, messages, *headers):
    messages = list(messages)
    steps = {key.split("/")[1] if role == "blocks" else role for key, _ in messages}
    if steps == {"monitor"}:
        steps = {"checkpoint" if sent_last[0] == "windows" else "claim"}
    if steps & {"windows", "checkpoint"}:
        (sent_last[0],) = steps
    die_if_trapped(steps)
    return await send(cluster, role, messages, *headers)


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


Cluster.send, Cursor.commit = send_or_die, commit_or_die
if FLAW != "default session":
    transport._SESSION_MS = 4000
if FLAW == "commits first":
    Cursor.accept = accept_and_commit
if FLAW == "reads nothing":
    Cursor.accept = accept_nothing
main()

"""Runs the real commands, as a user would."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from basketwatch_stream.broker import free_port

COMMAND = [sys.executable, "-m", "basketwatch_stream"]


def run(*arguments, cwd=None, status=0, typed=""):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, input=typed, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_feed(path, messages):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in messages)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def eventually(check, seconds=90, pause=0.1):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(pause)
    return value


class Service:
    """A command that runs until it is stopped. It has started once it prints `ready`."""

    def __init__(self, log, *arguments, ready="ready", command=COMMAND):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdout=output, stderr=output, cwd=log.parent
            )
        try:
            eventually(lambda: ready in self.output() or self.process.poll() is not None, 600, 0.01)
            assert self.process.poll() is None, self.output()
        except BaseException:
            self.stop()
            raise

    def output(self):
        return self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(70)
        finally:
            self.process.kill()


@contextmanager
def real_broker(folder):
    """Apache Kafka, started by `basketwatch broker`. Gives its address."""
    port = free_port()
    broker = Service(folder / "broker.log", "broker", "--port", port, "--data", folder)
    try:
        yield f"127.0.0.1:{port}"
    finally:
        assert broker.stop() == 0, broker.output()

import socket

import pytest

from tests.kafka.deployment import Deployment
from tests.processes import real_broker, run


def test_the_broker_stops_cleanly_and_keeps_its_data(tmp_path):
    with real_broker(tmp_path) as address:
        kafka = Deployment(address, tmp_path, {})
        kafka.produce("notes", [{"kept": True}])
        port = address.split(":")[1]
        assert "cannot listen" in run("broker", "--port", port, cwd=tmp_path, status=2).stderr
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))
    assert (tmp_path / "kafka" / "logs" / ".kafka_cleanshutdown").exists()
    with real_broker(tmp_path) as kafka.broker:
        assert kafka.messages("notes") == [{"kept": True}]


def test_missing_java_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "java is not on PATH" in run("broker", "--port", 0, cwd=tmp_path, status=2).stderr


def test_an_old_java_is_named(tmp_path, monkeypatch):
    (tmp_path / "java").write_text("#!/bin/sh\necho openjdk 17.0.9 2023-10-17\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    error = run("broker", "--port", 0, cwd=tmp_path, status=2).stderr
    assert "version 17.0.9; the broker needs Java 25" in error

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests import oracle
from tests.processes import eventually
from tests.samples import messages

STEPS = [
    "rejected/",
    "/segment/",
    "/progress/",
    "commit",
    "/monitor/",
    "windows/",
    "alerts/",
    "checkpoint",
]


def test_a_kill_before_any_step_of_the_commit_loses_and_doubles_nothing(deploy):
    def crash_and_recover(step):
        kafka = deploy(kafka={"partitions": 1}, monitor=[{"name": "m", "window": "1d"}])
        command = [sys.executable, Path(__file__).with_name("crashing_worker.py"), step]
        doomed = kafka.start_worker(command=command)
        feed = [
            message
            for day, basket in enumerate(["ab", "a", "ab"], 1)
            for message in messages([basket] * 50, f"2024-03-0{day}T12:00:00Z")
        ]
        kafka.produce("baskets", ["broken", *feed])
        assert doomed.process.wait(60) == -signal.SIGKILL

        kafka.start_worker()
        kafka.wait_for(baskets=150, through="2024-03-03T00:00:00Z")
        assert oracle.keyed(kafka.ask({"kind": "maximal"})["rows"]) == {("a", "b"): 100}
        assert len({each["id"] for each in kafka.messages("rejected")}) == 1
        eventually(lambda: len({window["id"] for window in kafka.messages("windows")}) == 2)
        assert {(w["baskets"], w["revision"]) for w in kafka.messages("windows")} == {(50, 0)}
        alerts = eventually(lambda: kafka.messages("alerts"))
        assert len({alert["id"] for alert in alerts}) == 1

    with ThreadPoolExecutor(
        4
    ) as pool:  # most of the time goes on waiting for a dead worker's session
        assert len(list(pool.map(crash_and_recover, STEPS))) == len(STEPS)

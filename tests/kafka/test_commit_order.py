import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests import oracle
from tests.processes import eventually
from tests.samples import messages

STEPS = ["rejected/", "/segment/", "/progress/", "commit", "/monitor/", "windows/", "checkpoint"]


def test_a_kill_before_any_step_of_the_commit_loses_and_doubles_nothing(deploy):
    def crash_and_recover(step):
        kafka = deploy(kafka={"partitions": 1}, monitor=[{"name": "m", "window": "2d"}])
        command = [sys.executable, Path(__file__).with_name("crashing_worker.py"), step]
        doomed = kafka.start_worker(command=command)
        feed = [m for day in "123" for m in messages(["ab"] * 50, f"2024-03-0{day}T12:00:00Z")]
        kafka.produce("baskets", ["broken", *feed])
        assert doomed.process.wait(60) == -signal.SIGKILL

        kafka.start_worker()
        kafka.wait_for(baskets=150, through="2024-03-03T00:00:00Z")
        assert oracle.keyed(kafka.ask({"kind": "maximal"})["rows"]) == {("a", "b"): 150}
        assert len({each["id"] for each in kafka.messages("rejected")}) == 1
        eventually(lambda: len({window["id"] for window in kafka.messages("windows")}) == 2)
        assert {(w["baskets"], w["revision"]) for w in kafka.messages("windows")} == {
            (50, 0),
            (100, 0),
        }

    with ThreadPoolExecutor(
        3
    ) as pool:  # most of the time goes on waiting for a dead worker's session
        assert len(list(pool.map(crash_and_recover, STEPS))) == len(STEPS)

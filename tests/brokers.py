"""Apache Kafka nodes that a test configures, kills and restarts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from basketwatch_stream.broker import HOST, free_port, running_broker

CLUSTER_ID = "--cluster-id=YmFza2V0d2F0Y2gtdGVzdA"
QUICK = {
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 5000,
    "log.cleaner.backoff.ms": 200,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}


class Brokers:
    def __init__(self, folder, count, voters=None, properties=()):
        """The first `voters` nodes, by default all, are also controllers."""
        self._properties = dict(properties)
        self._voters = range(1, (voters or count) + 1)
        self.folder, self.nodes, self._running = folder, range(1, count + 1), {}
        self._ports = {node: (free_port(), free_port()) for node in self.nodes}
        self.address = ",".join(f"{HOST}:{port}" for port, _ in self._ports.values())

    def __enter__(self):
        try:
            with ThreadPoolExecutor(len(self.nodes)) as pool:  # each waits for a quorum
                list(pool.map(self.start, self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in list(self._running):
            self.kill(node)

    def start(self, node):
        (port, own), stack, copies = self._ports[node], ExitStack(), len(self.nodes)
        votes = node in self._voters
        listeners = f"PLAINTEXT://{HOST}:{port}" + f",CONTROLLER://{HOST}:{own}" * votes
        voters = ",".join(f"{n}@{HOST}:{self._ports[n][1]}" for n in self._voters)
        properties = {
            **QUICK,
            **self._properties,
            "node.id": node,
            "process.roles": "broker" + ",controller" * votes,
            "controller.quorum.voters": voters,
            "listeners": listeners,
            "advertised.listeners": listeners,
            "offsets.topic.replication.factor": copies,
            "transaction.state.log.replication.factor": copies,
        }
        broker = running_broker(
            self.folder / f"kafka-{node}", port, print, properties, [CLUSTER_ID]
        )
        self._running[node] = stack.enter_context(broker), stack

    def kill(self, node):
        process, stack = self._running.pop(node)
        process.kill()
        stack.close()

"""The same requests through Python, the command line, HTTP and Kafka."""

import json
from urllib.request import urlopen

import orjson

import basketwatch as bw
from basketwatch_stream.broker import free_port
from tests.benchmarks.datasets import day
from tests.benchmarks.features_chain import DAYS, check_agreed
from tests.benchmarks.measure import best
from tests.processes import Service, run

PERIOD = {"from": day(0), "to": day(DAYS)}
RULES = {**PERIOD, "support": 0.01, "confidence": 0.1, "top": 100}
_HALVES = {"from": day(DAYS // 2), "baseline": {"from": day(0), "to": day(DAYS // 2)}}
_LARGE = "A large answer"


def timings(chain):
    """For each job and interface: the seconds until the caller has every row, and the rows."""
    port = free_port()
    server = Service(
        chain.data.parent / "serve.log", "serve", "--data", chain.data, "--web-port", port
    )
    try:
        with bw.open(chain.data, read_only=True) as store:
            for job, request in _requests(store).items():
                found = []
                for name, (ask, runs) in _interfaces(chain, store, port).items():
                    seconds, answer = best(ask, request, runs=2 if job == _LARGE else runs)
                    found.append(_rows(answer))
                    yield (job, name), (seconds, len(found[-1]))
                    check_agreed(job, found[0], found[-1])
                    del found[1:]
    finally:
        server.stop()


def _requests(store):
    (rule,) = store.query(RULES, top=1).rows()
    sides = {side: rule[side] for side in ("antecedent", "consequent")}
    return {
        "Rules": RULES,
        "Rules below the initial 1%": {**RULES, "support": 0.005},
        "`compare` two fortnights": {**RULES, "kind": "compare", **_HALVES},
        "`locate` by store": {**PERIOD, "kind": "locate", "by": ["store"], **sides},
        "Rules at a `level`": {**RULES, "level": "category"},
        _LARGE: {**PERIOD, "support": 0.0005, "top": "all"},
    }


def _interfaces(chain, store, port):
    """Each with its number of runs. A process that stays up has built its roll-ups by the third."""

    def by_command(request):
        return query_command(chain, request).stdout

    def by_http(request):
        return urlopen(f"http://127.0.0.1:{port}/api/query", orjson.dumps(request)).read()

    return {
        "Python": (lambda request: store.query(request).to_dict(), 4),
        "CLI": (by_command, 2),
        "HTTP": (by_http, 4),
        "Kafka": (chain.client.ask, 4),
    }


def query_command(chain, request):
    return run("query", "--data", chain.data, "--format", "json", "--request", json.dumps(request))


def _rows(answer):
    return (answer if isinstance(answer, dict) else orjson.loads(answer))["rows"]

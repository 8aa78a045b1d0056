"""Writes this folder from the message types: `.venv/bin/python topics/generate.py`."""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path

import msgspec

import basketwatch as bw
from basketwatch import messages
from basketwatch.answers.request import Request
from basketwatch.sources.batch import Batch, Origin
from basketwatch_stream.kafka.topics import TOPICS

TYPES = {
    "baskets": {"basket": messages.Basket},
    "queries": {"request": Request},
    "answers": {"answer": messages.Answer, "refusal": messages.Refusal},
    "windows": {"window": messages.Window},
    "alerts": {"alert": messages.Alert},
    "digests": {"digest": messages.Digest},
    "rejected": {"rejected": messages.Rejected},
}
# The engine builds rows as plain dicts, so each list's row types are named here.
ROWS = {
    "answer": {"rows": list(dict.fromkeys(messages.ROW_TYPES.values()))},
    "window": {
        name: [messages.ItemsetRow if name == "maximal" else messages.RuleRow]
        for name in messages.WINDOW_LISTS
    },
}


def schema(kind):
    """A JSON Schema with its definitions written in place, so that it can stand anywhere."""
    (root,), definitions = msgspec.json.schema_components([kind], ref_template="{name}")

    def expand(node):
        if isinstance(node, list):
            return list(map(expand, node))
        if not isinstance(node, dict):
            return node
        found = definitions[node["$ref"]] if "$ref" in node else node
        return {key: expand(value) for key, value in found.items()}

    return expand(root)


def examples():
    """Real messages, from a run of the pipeline."""
    basket = {"id": "r-1", "time": "2024-03-04T10:11:12Z", "store": "7", "items": ["milk", "tea"]}
    request = {"id": "q1", "kind": "rules", "where": {"store": ["7"]}, "from": "2024-03", "top": 1}
    monitor = {"name": "chain", "window": "1d", "top": 1}
    config = {"blocks": {"context": ["store"]}, "monitor": [monitor]}
    next_day = {"time": "2024-03-05", "items": ["milk"]}
    sales = [{**basket, "id": f"r-{n}", **(next_day if n > 50 else {})} for n in range(1, 101)]
    origin = Origin("basketwatch.baskets:0", {"topic": "basketwatch.baskets", "partition": 0})
    values = [json.dumps(each).encode() for each in ({"id": "r-0", "store": "7"}, *sales)]
    with tempfile.TemporaryDirectory() as folder, bw.open(folder, config) as store:
        store.load([Batch(origin, values, range(len(values)))])
        try:
            store.query(support=5)
        except bw.InputError as error:
            refusal = {"id": "q2", "status": "error", "error": str(error)}
        return {
            "basket": basket,
            "request": request,
            "answer": store.query(request).to_dict(),
            "refusal": refusal,
            "window": next(store.emitted("windows")),
            "alert": next(store.emitted("alerts")),
            "digest": next(store.emitted("digests")),
            "rejected": next(store.emitted("rejected")),
        }


def schemas():
    found, shown = {}, examples()
    for name, kind in (pair for kinds in TYPES.values() for pair in kinds.items()):
        draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
        found[name] = {**draft, **schema(kind), "examples": [shown[name]]}
        for field, row_types in ROWS.get(name, {}).items():
            found[name]["properties"][field]["items"] = {"anyOf": list(map(schema, row_types))}
    return found


def asyncapi():
    public = [topic for topic in TOPICS if topic.role in TYPES]
    channels = {
        topic.role: {
            "address": f"{{prefix}}.{topic.role}",
            "description": topic.holds,
            "parameters": {"prefix": {"default": "basketwatch"}},
            "messages": {
                name: {"payload": {"$ref": f"schemas/{name}.json"}} for name in TYPES[topic.role]
            },
        }
        for topic in public
    }
    operations = {
        topic.role: {
            "action": "receive" if topic.direction == "in" else "send",
            "channel": {"$ref": f"#/channels/{topic.role}"},
        }
        for topic in public
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "basketwatch", "version": version("basketwatch")},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
    }


def catalogue():
    lines = [
        "# Topic catalogue",
        "",
        "`generate.py` writes this page, [asyncapi.json](asyncapi.json) and the schemas from the",
        "message types. [Topics](../docs/topics.md) tells how to produce and consume.",
        "",
        "| Topic | Direction | Holds | Key | Partitions | Settings | Schemas |",
        "|---|---|---|---|---|---|---|",
    ]
    for topic in TOPICS:
        cells = [
            f"`<prefix>.{topic.role}`",
            topic.direction,
            topic.holds,
            topic.key,
            "`kafka.partitions`" if topic.spread else "1",
            ", ".join(f"`{key}={value}`" for key, value in (topic.config | topic.tuning).items()),
            ", ".join(f"[{name}](schemas/{name}.json)" for name in TYPES.get(topic.role, ())),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def rounded(document):
    """The last digits of a probability differ between machines."""
    return json.loads(json.dumps(document), parse_float=lambda text: float(f"{float(text):.6g}"))


def files():
    documents = {f"schemas/{name}.json": each for name, each in schemas().items()}
    documents["asyncapi.json"] = asyncapi()
    texts = {name: json.dumps(rounded(each), indent=2) + "\n" for name, each in documents.items()}
    return {"README.md": catalogue(), **texts}


if __name__ == "__main__":
    for name, text in files().items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8")

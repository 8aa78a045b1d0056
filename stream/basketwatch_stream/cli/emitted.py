"""Standard output: windows, alerts, digests and rejected messages, one a line."""

import sys
from collections.abc import Mapping
from typing import Any

import orjson

from basketwatch_stream.cli.printing import print_json
from basketwatch_stream.printable import printable

_MARKS = {"stronger": ("▲", "32"), "weaker": ("▼", "31")}  # with their colours


def print_emitted(topic: str, message: Mapping[str, Any], format_: str) -> None:
    if format_ == "json":
        print_json([orjson.dumps(message)])
    elif topic == "rejected":
        print(printable(describe_rejected(message)))
    elif topic == "windows":
        print(printable(_window(message)))
    else:
        mark, colour = _MARKS.get(message.get("change", ""), ("•", "39"))
        mark = f"\x1b[{colour}m{mark}\x1b[0m" if sys.stdout.isatty() else mark
        print(
            f"{_when(message['at'])}  {printable(message['monitor'])} {mark}",
            printable(message["summary"]),
        )


def describe_rejected(message: Mapping[str, Any]) -> str:
    source = message["source"]
    if "file" in source:
        return f"{source['file']}, line {source['line']}: {message['reason']}"
    place = f"{source['topic']}, partition {source['partition']}, offset {source['offset']}"
    return f"{place}: {message['reason']}"


def _window(window: Mapping[str, Any]) -> str:
    name = " ".join([window["monitor"], *map("=".join, window["group"].items())])
    revision = f" (revision {window['revision']})" if window["revision"] else ""
    line = f"{_when(window['to'])}  {name}{revision}: {window['baskets']:,} baskets"
    if "error" in window:
        return f"{line}; {window['error']}"
    status = window["alerts"]["status"]
    return (
        f"{line}, {window['maximal_total']:,} maximal itemsets, {window['rules_total']:,} rules "
        f"({window['entered_total']:,} entered, {window['left_total']:,} left)"
        + (f"; {status} for alerts" if status.startswith("too") else "")
    )


def _when(time: str) -> str:
    """Local time, and at midnight only the date."""
    return time[:19].replace("T", " ").removesuffix(" 00:00:00")

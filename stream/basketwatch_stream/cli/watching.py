"""The commands that show what monitors send: watch and backtest."""

import sys
import time
from collections import Counter
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from basketwatch.errors import InputError
from basketwatch.messages import OutputTopic
from basketwatch_stream.cli.opening_store import open_store
from basketwatch_stream.cli.options import (
    DEFAULT_DATA,
    Broker,
    ConfigFile,
    Data,
    read_settings_file,
)
from basketwatch_stream.cli.printing import print_emitted
from basketwatch_stream.cli.terminal import note

LineFormat = Annotated[
    Literal["table", "json"], Parameter(help="How to print; json is one message a line.")
]
_FOLLOW_SECONDS = 0.5


def watch(
    topic: OutputTopic,
    /,
    *,
    follow: Annotated[bool, Parameter(help="Go on as more is emitted.")] = False,
    data: Data = DEFAULT_DATA,
    broker: Broker = None,
    config: ConfigFile = None,
    format: LineFormat = "table",
) -> None:
    """Print what monitors have sent, or the messages that were rejected."""

    def show(message: dict[str, Any]) -> None:
        print_emitted(topic, message, format)
        if follow:
            sys.stdout.flush()

    if follow:
        note(f"Following {topic}. Ctrl-C stops.")
    if broker:
        from basketwatch_stream.kafka import remote

        given = read_settings_file(config)
        remote.run(broker, given, lambda cluster: remote.watch(cluster, topic, follow, show))
        return

    from basketwatch.storage.outbox import read_outbox

    seen = -1
    while True:
        for number, message in read_outbox(data, topic, seen):
            show(message)
            seen = number
        if not follow:
            return
        time.sleep(_FOLLOW_SECONDS)


def backtest(
    monitor: Annotated[str | None, Parameter(help="Its name, if there are several.")] = None,
    *,
    show: Annotated[
        Literal["alerts", "digests", "windows"], Parameter(help="What to print.")
    ] = "alerts",
    data: Data = DEFAULT_DATA,
    config: ConfigFile = None,
    format: LineFormat = "table",
) -> None:
    """Show what a monitor would have sent over the stored history. It changes nothing."""
    counts: Counter[str] = Counter()
    with open_store(data, read_settings_file(config), read_only=True) as store:
        names = [each.name for each in store.settings.monitor]
        if not names:
            raise InputError(
                "the settings have no [[monitor]] to test; give --config a file with one"
            )
        if monitor is None and len(names) > 1:
            raise InputError(f"name the monitor to test: {', '.join(names)}")
        for topic, message in store.backtest(monitor or names[0]):
            counts[topic] += 1
            counts[message["alerts"]["status"] if topic == "windows" else ""] += 1
            if topic == show:
                print_emitted(topic, message, format)
    sys.stdout.flush()
    note(
        f"{counts['alerts']:,} alerts and {counts['digests']:,} digests in {counts['windows']:,} "
        f"windows, of which {counts['too little data']:,} had too little data to alert on."
    )

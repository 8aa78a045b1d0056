"""The commands for whoever keeps it running: status and resend."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import orjson
from cyclopts import Parameter

from basketwatch_stream.cli.options import (
    DEFAULT_DATA,
    Broker,
    ConfigFile,
    Data,
    read_settings_file,
)
from basketwatch_stream.cli.terminal import announce_compiling, note
from basketwatch_stream.printable import printable

if TYPE_CHECKING:
    from basketwatch_stream.kafka.cluster import Cluster

_ALL_BLOCKS = {"kind": "blocks", "top": 1}
_REASONS_SHOWN = 5


def status(
    *,
    data: Data = DEFAULT_DATA,
    broker: Broker = None,
    config: ConfigFile = None,
    format: Literal["table", "json"] = "table",
    timeout: Annotated[float, Parameter(help="Seconds to wait for a worker.")] = 30,
) -> None:
    """Show the blocks, baskets, watermark, lag and rejected messages."""
    given = read_settings_file(config)
    if broker:
        from basketwatch_stream.kafka import remote

        found = remote.run(broker, given, lambda cluster: _status_on_kafka(cluster, timeout))
    else:
        announce_compiling()
        found = _status_embedded(data, given)
    if format == "json":
        print(orjson.dumps(found).decode())
        return
    for name, value in found.items():
        print(f"{name:<10}{f'{value:,}' if isinstance(value, int) else value or '-'}")


def resend(
    *,
    broker: Annotated[str, Parameter(help="Kafka's HOST:PORT.")],
    config: ConfigFile = None,
    dry_run: Annotated[bool, Parameter(help="Only tell what would go.", negative=())] = False,
) -> None:
    """Send again the rejected messages that the workers' settings now accept."""
    from basketwatch_stream.kafka import remote
    from basketwatch_stream.kafka.resending import resend_rejected

    announce_compiling()
    given = read_settings_file(config)
    sent, left = remote.run(broker, given, lambda cluster: resend_rejected(cluster, dry_run))
    print(f"{sent:,} messages {'would be ' * dry_run}sent again, {left.total():,} left")
    for reason, count in left.most_common(_REASONS_SHOWN):
        note(printable(f"{count:,}: {reason}"))


def _status_embedded(folder: Path, config: dict[str, Any] | None) -> dict[str, Any]:
    from basketwatch.store import Store

    with Store(folder, config, read_only=True) as store:
        rejected = sum(1 for _ in store.relation.outbox.listed("rejected"))
        return {**_stored(store.query(_ALL_BLOCKS).header()), "lag": None, "rejected": rejected}


async def _status_on_kafka(cluster: Cluster, timeout_s: float) -> dict[str, Any]:
    from basketwatch_stream.kafka import remote
    from basketwatch_stream.kafka.errors import ClusterError
    from basketwatch_stream.kafka.shared_settings import adopt_settings
    from basketwatch_stream.kafka.status import standing

    await adopt_settings(cluster)
    found, answer = await standing(cluster), {}
    try:
        if found["workers"]:
            answer = await remote.ask(cluster, _ALL_BLOCKS, timeout_s)
        else:
            note("No worker is running, and only a worker can count the blocks.")
    except ClusterError as error:
        note(str(error))
    return _stored(answer) | found


def _stored(answer: Any) -> dict[str, Any]:
    names = {"blocks": "total", "baskets": "baskets", "watermark": "through"}
    return {name: answer.get(field) for name, field in names.items()}


COMMANDS = (status, resend)

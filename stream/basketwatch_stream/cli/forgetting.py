"""The command that deletes: forget."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from basketwatch.durations import SECOND_US, duration_us
from basketwatch.errors import InputError
from basketwatch_stream.cli.options import (
    DEFAULT_DATA,
    Broker,
    ConfigFile,
    Data,
    SliceOptions,
    read_settings_file,
)
from basketwatch_stream.cli.terminal import announce_compiling, note
from basketwatch_stream.printable import printable

if TYPE_CHECKING:
    from basketwatch_stream.kafka.cluster import Cluster

_NO_MATCH = "nothing matched, so all stays as it was"


def forget(
    *,
    blocks: Annotated[SliceOptions | None, Parameter(name="*", group="Blocks", negative=())] = None,
    yes: Annotated[bool, Parameter(help="Do not ask first.", negative=())] = False,
    data: Data = DEFAULT_DATA,
    broker: Broker = None,
    config: ConfigFile = None,
) -> None:
    """Delete blocks for good. Baskets that are sent again afterwards count again."""
    slice_, given = (blocks or SliceOptions()).to_fields(), read_settings_file(config)
    announce_compiling()
    if broker:
        from basketwatch_stream.kafka import remote

        remote.run(broker, given, lambda cluster: _forget_on_kafka(cluster, slice_, yes))
    else:
        _forget_embedded(data, given, slice_, yes)


def _forget_embedded(
    folder: Path, config: dict[str, Any] | None, slice_: dict[str, Any], yes: bool
) -> None:
    from basketwatch.store import Store

    with Store(folder, config, read_only=True) as store:
        found = store.query(slice_, kind="blocks")
    if not found.baskets:
        print(_NO_MATCH)
    elif yes or _confirmed(f"{found.baskets:,} baskets in {found.total:,} blocks of {folder}"):
        with Store(folder) as store:  # with the settings that it has, which stay
            print(f"{store.forget(slice_):,} baskets deleted")


async def _forget_on_kafka(cluster: Cluster, slice_: dict[str, Any], yes: bool) -> None:
    from basketwatch.baskets.calendar import Calendar
    from basketwatch.log.entries import Forget
    from basketwatch.storage.selection import Selection
    from basketwatch.validation import convert
    from basketwatch_stream.kafka.forgetting import count_baskets, count_matching, order_forget
    from basketwatch_stream.kafka.shared_settings import adopt_settings

    settings, order = await adopt_settings(cluster), convert(slice_, Forget, "field")
    Selection(Calendar(settings.blocks), settings.blocks.context, order)  # checks it
    idle_s = duration_us(settings.blocks.idle) / SECOND_US
    count = await count_matching(cluster, slice_, idle_s, note)
    described = f"the blocks with {slice_}" if slice_ else "ALL blocks"
    if count == 0:
        print(_NO_MATCH)
    elif yes or _confirmed(f"{described} from {cluster.topic('blocks')} and every worker"):
        await order_forget(cluster, order)
        if count is None:
            print("Ordered: no answer from now on holds these blocks. No worker could count them.")
        else:
            await count_baskets(cluster, slice_)  # it is answered once the order has been applied
            print(f"{count:,} baskets deleted")


def _confirmed(what: str) -> bool:
    print(printable(f"Delete {what}? [y/N] "), end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline()
    if not reply:
        note("")
        raise InputError("nothing was deleted, since nobody answered; give --yes")
    confirmed = reply.strip().lower() in ("y", "yes")
    if not confirmed:
        note("Nothing was deleted.")
    return confirmed


COMMANDS = (forget,)

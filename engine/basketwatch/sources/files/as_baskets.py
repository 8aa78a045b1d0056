"""Reads any file as one set of baskets, to be mined with no store."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from basketwatch.baskets.records import FLAGS, OFFSET, VOID, Records
from basketwatch.errors import InputError, blaming
from basketwatch.mining.baskets import Baskets
from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch
from basketwatch.sources.decoder import Decoder
from basketwatch.sources.files.content import origin_of
from basketwatch.sources.files.item_codes import hashing_items
from basketwatch.sources.files.json_flags import flagged_batches
from basketwatch.sources.files.jsonlines import is_json_lines
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.output import message_batches
from basketwatch.sources.files.read import build_baskets
from basketwatch.sources.files.sql import Scratch, open_scratch
from basketwatch.sources.files.text import Warn

Skipped = list[tuple[int, str]]  # lines that could not be used, and why


def read_whole(
    path: Path, settings: Settings, options: FileOptions, now_us: int, warn: Warn = warnings.warn
) -> tuple[Baskets, Skipped]:
    with blaming(path):
        if is_json_lines(path):
            batches = flagged_batches(path, settings, options, warn)
            baskets, skipped = _merged(batches, settings, now_us)
        else:
            baskets, skipped = _read_table(path, settings, options, now_us, warn)
        if skipped and not len(baskets):
            raise InputError(f"no basket is left to mine; line {skipped[0][0]}: {skipped[0][1]}")
    return baskets, skipped


def _read_table(
    path: Path, settings: Settings, options: FileOptions, now_us: int, warn: Warn
) -> tuple[Baskets, Skipped]:
    with open_scratch() as scratch:
        plan = build_baskets(scratch, path, settings, options, warn, needs_times=False)
        # With nothing to merge, the baskets need not go through JSON.
        if not plan.revisable and (baskets := _coded(scratch, settings.input.exclude)) is not None:
            return baskets, scratch.run("select line, reason from faults order by line")
        batches = message_batches(scratch, plan, settings, origin_of(path, plan.sheet))
        return _merged(batches, settings, now_us)


def _merged(batches: Iterable[Batch], settings: Settings, now_us: int) -> tuple[Baskets, Skipped]:
    """Messages merge by identity, as they would in a store."""
    decoder, parts, skipped = Decoder(settings, needs_times=False), [], []
    for batch in batches:
        decoded = decoder.decode(batch, now_us)
        parts.append(decoded.records)
        skipped += [(each["source"]["line"], each["reason"]) for each in decoded.rejected]
    facts, rows = Records.join(parts).merged()
    unmatched = facts[facts[:, FLAGS] == VOID, OFFSET].tolist()
    skipped += [(line, "the void matches no sale") for line in unmatched]
    purchases = rows.part(0, int(np.count_nonzero(rows.lengths)))
    return Baskets.from_codes(purchases, decoder.labels.items.labels), sorted(skipped)


def _coded(scratch: Scratch, exclude: Iterable[str | int]) -> Baskets | None:
    """Those that keep an item, unless the items cannot be told apart by their hashes."""
    scratch.run("create table ordered as select items from baskets order by line")
    with hashing_items(scratch, "from ordered", exclude) as items:
        if (coded := items.coded()) is None:
            return None
    rows, labels = coded
    return Baskets.from_codes(rows.take(np.flatnonzero(rows.lengths)), labels)

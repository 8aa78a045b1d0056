"""Reads any file as one set of baskets, to be mined with no store."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from basketwatch.blocks.batch import Batch
from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.records import FLAGS, OFFSET, VOID, Records
from basketwatch.errors import InputError
from basketwatch.files.content import origin_of
from basketwatch.files.jsonlines import is_json_lines
from basketwatch.files.options import FileOptions
from basketwatch.files.output import coded_items, message_batches, skipped_rows
from basketwatch.files.read import build_baskets, naming
from basketwatch.files.renaming import flagged_batches
from basketwatch.files.sql import open_scratch
from basketwatch.files.text import Warn
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.rows import Rows
from basketwatch.settings import Settings

Skipped = list[tuple[int, str]]  # lines that could not be used, and why


def read_whole(
    path: Path, settings: Settings, options: FileOptions, now_us: int, warn: Warn = warnings.warn
) -> tuple[Baskets, Skipped]:
    with naming(path):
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
        if plan.revisable:
            batches = message_batches(scratch, plan, settings, origin_of(path, options.sheet))
            return _merged(batches, settings, now_us)
        # With nothing to merge, the baskets need not go through JSON.
        starts, items, labels = coded_items(scratch, settings.input.exclude)
        return Baskets.from_codes(Rows(starts, items), labels), skipped_rows(scratch)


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

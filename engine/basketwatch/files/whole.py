"""Reads any file as one set of baskets, to be mined with no store."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from basketwatch.blocks.batch import Batch
from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.records import FLAGS, OFFSET, VOID, Records
from basketwatch.errors import InputError, blaming
from basketwatch.files.content import origin_of
from basketwatch.files.json_flags import flagged_batches
from basketwatch.files.jsonlines import is_json_lines
from basketwatch.files.options import FileOptions
from basketwatch.files.output import message_batches
from basketwatch.files.read import build_baskets
from basketwatch.files.sql import Scratch, open_scratch, text_list
from basketwatch.files.text import Warn
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.jit import Codes, Ints
from basketwatch.mining.rows import Rows
from basketwatch.settings import Settings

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
        if plan.revisable:
            batches = message_batches(scratch, plan, settings, origin_of(path, plan.sheet))
            return _merged(batches, settings, now_us)
        # With nothing to merge, the baskets need not go through JSON.
        starts, items, labels = _coded_items(scratch, settings.input.exclude)
        skipped = scratch.run("select line, reason from faults order by line")
        return Baskets.from_codes(Rows(starts, items), labels), skipped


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


def _coded_items(scratch: Scratch, exclude: Iterable[str | int]) -> tuple[Ints, Codes, list[str]]:
    """The starts, item codes and labels of all baskets that keep an item."""
    scratch.run(f"""
        create table members as select line, unnest(items) as item from baskets;
        create table labels as select item, row_number() over (order by item) - 1 as code
        from (select distinct item from members)
        where not list_contains({text_list(map(str, exclude))}, item)""")
    labels = [item for (item,) in scratch.run("select item from labels order by code")]
    (pairs,) = scratch.arrays("select (line << 32) + code from members join labels using (item)")
    pairs = np.sort(np.asarray(pairs, np.int64))
    firsts = np.flatnonzero(np.diff(pairs >> 32, prepend=0))
    return np.append(firsts, len(pairs)).astype(np.int64), pairs.astype(np.uint32), labels

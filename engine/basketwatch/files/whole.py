"""Reads any file as one set of baskets, to be mined with no store."""

from pathlib import Path

import numpy as np

from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.records import Records
from basketwatch.errors import InputError
from basketwatch.files.jsonlines import is_json_lines
from basketwatch.files.options import FileOptions
from basketwatch.files.read import read_baskets, read_messages
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.rows import Rows
from basketwatch.settings import Settings

Skipped = list[tuple[int, str]]  # lines that could not be used, and why


def read_whole(
    path: Path, settings: Settings, options: FileOptions, now_us: int
) -> tuple[Baskets, Skipped]:
    if is_json_lines(path):
        baskets, skipped = _read_json_lines(path, settings, options, now_us)
    else:
        table = read_baskets(path, settings, options)
        baskets = Baskets.from_codes(Rows(table.starts, table.items), table.labels)
        skipped = table.skipped
    if skipped and not len(baskets):
        raise InputError(f"{path}: no line can be used; line {skipped[0][0]}: {skipped[0][1]}")
    return baskets, skipped


def _read_json_lines(
    path: Path, settings: Settings, options: FileOptions, now_us: int
) -> tuple[Baskets, Skipped]:
    """Messages merge by identity, as they would in a store."""
    decoder, parts, skipped = Decoder(settings, needs_times=False), [], []
    for batch in read_messages(path, settings, options):
        decoded = decoder.decode(batch, now_us)
        parts.append(decoded.records)
        skipped += [(each["source"]["line"], each["reason"]) for each in decoded.rejected]
    rows = Records.join(parts).merged().items
    purchases = rows.part(0, int(np.count_nonzero(rows.lengths)))
    return Baskets.from_codes(purchases, decoder.labels.items.labels), skipped

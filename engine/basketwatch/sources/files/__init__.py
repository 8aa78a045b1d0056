"""Reads the files that retailers have: JSON Lines, delimited text, Parquet and workbooks."""

from basketwatch.sources.files.jsonlines import is_json_lines
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.read import read_messages

__all__ = ["FileOptions", "is_json_lines", "read_messages"]

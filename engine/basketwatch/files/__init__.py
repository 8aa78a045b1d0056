"""Reads the files that retailers have: JSON Lines, delimited text, Parquet and workbooks."""

from basketwatch.files.jsonlines import is_json_lines
from basketwatch.files.options import FileOptions
from basketwatch.files.read import read_messages

__all__ = ["FileOptions", "is_json_lines", "read_messages"]

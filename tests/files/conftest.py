import json
from itertools import pairwise

import pytest

from basketwatch.files import FileOptions, read_baskets, read_messages
from basketwatch.settings import resolve_settings


class Files:
    """Saves a file and reads it back as plain values."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, content, name="sales.csv"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def entries(self, file, config=None, **options):
        """(line, message, fault) for each value."""
        batches = read_messages(self._path(file), resolve_settings(config), FileOptions(**options))
        return [
            (line, json.loads(value), batch.faults.get(at))
            for batch in batches
            for at, (line, value) in enumerate(zip(batch.positions, batch.values, strict=True))
        ]

    def messages(self, file, config=None, **options):
        entries = self.entries(file, config, **options)
        assert [fault for _, _, fault in entries if fault] == []
        return [message for _, message, _ in entries]

    def coded(self, file, config=None, **options):
        return read_baskets(self._path(file), resolve_settings(config), FileOptions(**options))

    def baskets(self, file, config=None, **options):
        read = self.coded(file, config, **options)
        spans = pairwise(read.starts)
        return [sorted(read.labels[code] for code in read.items[start:end]) for start, end in spans]

    def _path(self, file):
        return self.save(file) if isinstance(file, str | bytes) else file


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)

"""The pattern relation, kept in RocksDB."""

"""Reads the small tables that things are looked up in: the catalogue and the store file."""

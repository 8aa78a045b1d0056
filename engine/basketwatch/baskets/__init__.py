"""Baskets with their identities: the calendar, merging, and mining a block."""

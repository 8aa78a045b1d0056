"""Exact answers for any contexts and period, from a snapshot of the relation."""

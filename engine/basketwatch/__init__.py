"""Exact market-basket mining: in memory, over a stored history, and in sliding windows."""

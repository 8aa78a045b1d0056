"""Monitors: sliding windows over the relation, and the messages that they send."""

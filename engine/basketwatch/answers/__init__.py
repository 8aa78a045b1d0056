"""Requests and their results, whatever the source of the baskets."""

"""Kafka plumbing: topics, clients, and the commands that talk to a cluster."""

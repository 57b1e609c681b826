"""Defines what travels through Kafka from `ingest` to a worker."""

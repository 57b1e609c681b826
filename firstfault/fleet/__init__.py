"""Connects the roles `ingest`, `worker` and `serve` through Kafka, Redis and PostgreSQL."""

"""Fleet mode: `ingest`, `worker` and the delivery in `serve`, over Kafka, Redis and PostgreSQL."""

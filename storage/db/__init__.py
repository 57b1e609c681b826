"""Opens SQLite and PostgreSQL, and runs transactions."""

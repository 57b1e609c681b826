"""Holds the Alembic migrations. A released one is never edited."""

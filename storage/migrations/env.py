"""Runs the migrations for Alembic, on the connection and in the transaction that `storage.schema` supplies."""

from alembic import context

from storage.schema import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()

"""Create the first schema. It is spelled out, so that later changes to `storage.tables` leave it as released."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _create(table: str, *parts: sa.schema.SchemaItem, key: str = "number", **options: Any) -> None:
    if key == "number":
        parts = (sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False), *parts)
    op.create_table(table, *parts, sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{table}"), **options)


def _of_cluster(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name=f"fk_{table}_cluster")


def _of_incident(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["incident"], ["incidents.id"], name=f"fk_{table}_incident", ondelete="CASCADE")


def _index(table: str, name: str, columns: str, *, where: str | None = None, unique: bool = False) -> None:
    only = None if where is None else sa.text(where)
    op.create_index(
        f"ix_{table}_{name}", table, columns.split(), unique=unique, sqlite_where=only, postgresql_where=only
    )


def upgrade() -> None:
    chosen = sa.Column("chosen", sa.Boolean, nullable=False, server_default=sa.false())
    _create("clusters", *_required(sa.Text, "name"), *_optional(sa.Double, "watched_until"), chosen, key="name")
    _create("identities", *_required(sa.Text, "identity cluster"), _of_cluster("identities"), key="identity")
    _create_history()
    _create_delivery()


def _create_history() -> None:
    _create(
        "incidents",
        *_required(sa.Text, "id cluster api_group kind kind_lower namespace name family pattern cause severity fixer"),
        *_required(sa.Double, "onset opened_at updated_at gpu_hours"),
        *_optional(sa.Double, "resolved_at"),
        *_optional(sa.Text, "resolution parent inventory"),
        *_required(sa.Text, "topic document"),
        sa.UniqueConstraint("id", name="uq_incidents_id"),
        _of_cluster("incidents"),
    )
    subject = "cluster api_group kind namespace name"
    _index("incidents", "one_open_per_subject", subject, where="resolved_at IS NULL", unique=True)
    _index("incidents", "open", "opened_at", where="resolved_at IS NULL")
    _index("incidents", "resolved", "resolved_at", where="resolved_at IS NOT NULL")
    _index("incidents", "parent", "parent", where="parent IS NOT NULL")
    _index("incidents", "inventory", "inventory", where="inventory IS NOT NULL")
    _index("incidents", "opened_at", "opened_at")
    _index("incidents", "recent", "cluster resolved_at")
    for column in ("cluster", "namespace", "kind_lower", "name", "pattern", "cause", "severity", "fixer"):
        _index("incidents", column, f"{column} opened_at")

    _create(
        "aliases",
        *_required(sa.Text, "cluster alias incident"),
        _of_cluster("aliases"),
        _of_incident("aliases"),
        key="cluster alias incident",
    )
    _index("aliases", "incident", "incident")

    _create(
        "timeline",
        *_required(sa.Double, "at"),
        *_required(sa.Text, "incident kind note actor fingerprint"),
        sa.UniqueConstraint("incident", "fingerprint", name="uq_timeline_incident_fingerprint"),
        _of_incident("timeline"),
    )


def _create_delivery() -> None:
    _create(
        "outbox",
        *_required(sa.Double, "at"),
        *_required(sa.Text, "cluster incident topic kind note"),
        _of_cluster("outbox"),
        _of_incident("outbox"),
        sqlite_autoincrement=True,
    )
    for column in ("cluster", "incident", "topic"):
        _index("outbox", column, column)

    _create(
        "messages",
        *_required(sa.Text, "topic sink destination marker fingerprint"),
        *_optional(sa.Text, "channel reference"),
        *_required(sa.BigInteger, "covers"),
        *_optional(sa.Double, "doubted_since written_at"),
        key="topic sink",
    )
    _index("messages", "destination", "destination written_at")

    _create("deliveries", *_required(sa.Double, "at"), *_required(sa.Text, "topic destination outcome detail"))
    _index("deliveries", "topic", "topic")

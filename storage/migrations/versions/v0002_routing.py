"""Add routing, digests, acts and silences, and place each stored message's incidents at its sink."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(kind: type[sa.types.TypeEngine[Any]], names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, **{"nullable": False, **options}) for name in names.split()]


def _texts(names: str) -> list[sa.Column[Any]]:
    return _columns(sa.Text, names, server_default="")


def _beside_incidents(table: str, key: str, *columns: sa.Column[Any]) -> sa.Table:
    return op.create_table(
        table,
        *_columns(sa.Text, f"incident {key}"),
        *columns,
        sa.PrimaryKeyConstraint("incident", *key.split(), name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["incident"], ["incidents.id"], name=f"fk_{table}_incident", ondelete="CASCADE"),
    )


def _sparse_index(table: str, column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(f"ix_{table}_{column}", table, [column], sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    op.add_column("outbox", *_texts("target"))
    op.add_column("outbox", *_columns(sa.Double, "due", server_default="0"))
    op.drop_index("ix_outbox_cluster", "outbox")
    op.create_index("ix_outbox_cluster", "outbox", ["cluster", "target"])
    op.add_column("messages", *_texts("told"))
    op.add_column("deliveries", *_texts("target"))
    _create_routing()
    _create_acts()
    _place_what_was_sent()
    _create_parts()


def _create_routing() -> None:
    _beside_incidents(
        "placements",
        "target",
        *_columns(sa.Boolean, "own"),
        *_columns(sa.Text, "digest", nullable=True),
        *_columns(sa.Text, "severity"),
        *_columns(sa.Double, "at"),
        *_texts("reason mentions notice trouble"),
    )
    op.create_index("ix_placements_target", "placements", ["target", "at"])
    _sparse_index("placements", "digest")
    op.create_table(
        "digests",
        *_columns(sa.Text, "topic target cluster kind"),
        *_columns(sa.Double, "started called_at"),
        sa.PrimaryKeyConstraint("topic", "target", name="pk_digests"),
        sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name="fk_digests_cluster"),
    )
    op.create_index("ix_digests_target", "digests", ["target", "started"])
    times = _columns(sa.Double, "waiting_since due", nullable=True)
    progress = [*_columns(sa.Boolean, "came_back"), *_columns(sa.Integer, "steps_taken")]
    _beside_incidents("followups", "", *_texts("hold reason silence"), *times, *progress)
    _sparse_index("followups", "due")


def _create_acts() -> None:
    times = _columns(sa.Double, "closed_at wrong_at", nullable=True)
    _beside_incidents("handling", "", *_columns(sa.Text, "document"), *times)
    op.create_table(
        "silences",
        *_columns(sa.Text, "id matchers reason actor"),
        *_columns(sa.Double, "at until"),
        *_texts("ended_by"),
        sa.PrimaryKeyConstraint("id", name="pk_silences"),
    )
    op.create_index("ix_silences_until", "silences", ["until"])


def _place_what_was_sent() -> None:
    op.execute("""
        INSERT INTO placements (incident, target, own, digest, severity, at)
        SELECT i.id, m.sink, max(CASE WHEN m.topic = i.id THEN 1 ELSE 0 END) = 1,
               max(CASE WHEN m.topic = i.inventory THEN m.topic END), i.severity, i.opened_at
        FROM incidents i JOIN messages m ON m.topic IN (i.id, i.inventory)
        GROUP BY i.id, m.sink, i.severity, i.opened_at""")
    op.execute("""
        INSERT INTO digests (topic, target, cluster, kind, started, called_at)
        SELECT m.topic, m.sink, min(i.cluster), 'inventory', min(i.opened_at), min(i.opened_at)
        FROM incidents i JOIN messages m ON m.topic = i.inventory
        GROUP BY m.topic, m.sink""")
    op.execute("""
        UPDATE deliveries SET target = coalesce((
            SELECT min(m.sink) FROM messages m
            WHERE m.topic = deliveries.topic AND m.destination = deliveries.destination
        ), '')""")
    # A resolution that is not waiting in the outbox has been told.
    op.execute("""
        UPDATE messages SET told = 'resolved'
        WHERE topic IN (SELECT id FROM incidents WHERE resolved_at IS NOT NULL)
          AND topic NOT IN (SELECT topic FROM outbox)""")


def _create_parts() -> None:
    parts = _beside_incidents("parts", "role name")
    op.create_index("ix_parts_name", "parts", ["name"])
    for id, text in op.get_bind().execute(sa.text("SELECT id, document FROM incidents")).all():
        try:
            document = json.loads(text)
        except ValueError:
            continue
        refs = [*(part["ref"] for part in document.get("tree", ())), *document.get("affected", ())]
        roles = {
            "part": [*(ref["name"] for ref in refs), *document.get("pods", ())],
            "node": document.get("nodes", ()),
            "image": document.get("images", ()),
        }
        found = {(role, name[:253]) for role, names in roles.items() for name in names if name}
        if found:
            op.bulk_insert(parts, [{"incident": id, "role": role, "name": name} for role, name in found])

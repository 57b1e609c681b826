"""Add what the report needs: Event counts, gaps in the watch, its own posts, and indexes by time."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _columns(kind: type[sa.types.TypeEngine[Any]], names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _beside_clusters(table: str, key: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        *columns,
        *_columns(sa.Text, "cluster"),
        sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name=f"fk_{table}_cluster"),
    )


def upgrade() -> None:
    op.add_column("clusters", sa.Column("watched_since", sa.Double))
    op.drop_index("ix_incidents_resolved", "incidents")
    ended = sa.text("resolved_at IS NOT NULL")
    op.create_index(
        "ix_incidents_resolved", "incidents", ["resolved_at", "onset"], sqlite_where=ended, postgresql_where=ended
    )
    op.create_index("ix_timeline_kind", "timeline", ["kind", "at"])
    op.create_index("ix_deliveries_at", "deliveries", ["at"])
    _beside_clusters(
        "event_counts",
        "at cluster namespace",
        *_columns(sa.Double, "at"),
        *_columns(sa.Text, "namespace"),
        *_columns(sa.BigInteger, "seen warnings"),
    )
    _beside_clusters(
        "event_marks",
        "number",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *_columns(sa.Double, "at"),
        *_columns(sa.LargeBinary, "marks"),
    )
    op.create_index("ix_event_marks_cluster", "event_marks", ["cluster", "at"])
    _beside_clusters("gaps", "cluster started", *_columns(sa.Double, "started ended"))
    op.create_index("ix_gaps_ended", "gaps", ["ended"])
    op.create_table(
        "report_posts",
        *_columns(sa.Text, "series week marker"),
        *_columns(sa.Double, "at"),
        *_columns(sa.Double, "doubted_since posted_at", nullable=True),
        sa.PrimaryKeyConstraint("series", "week", name="pk_report_posts"),
    )

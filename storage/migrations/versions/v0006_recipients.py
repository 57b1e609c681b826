"""Add incidents' recipients, silences' announcements and the namespaces that were seen, and index log words apart."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "recipients",
        sa.Column("incident", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("incident", "address", name="pk_recipients"),
        sa.ForeignKeyConstraint(["incident"], ["incidents.id"], name="fk_recipients_incident", ondelete="CASCADE"),
    )
    op.add_column("silences", sa.Column("recipients", sa.Text))
    op.add_column("silences", sa.Column("announce", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "announcements",
        sa.Column("silence", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("marker", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("doubted_since", sa.Double),
        sa.Column("posted_at", sa.Double),
        sa.PrimaryKeyConstraint("silence", "address", "kind", name="pk_announcements"),
        sa.ForeignKeyConstraint(["silence"], ["silences.id"], name="fk_announcements_silence", ondelete="CASCADE"),
    )
    op.create_table(
        "namespaces",
        sa.Column("cluster", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("cluster", "name", name="pk_namespaces"),
        sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name="fk_namespaces_cluster"),
    )
    op.execute("INSERT INTO namespaces SELECT DISTINCT cluster, namespace FROM event_counts WHERE namespace <> ''")
    # `storage.schema` fills it again.
    op.execute("DELETE FROM search")

"""Add what fleet mode keeps: who works on each partition and how far, each cluster's feed, and leases."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "feeds",
        sa.Column("cluster", sa.Text, nullable=False),
        sa.Column("recording", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("cluster", name="pk_feeds"),
        sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name="fk_feeds_cluster"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )

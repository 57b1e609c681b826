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
        sa.Column("topic", sa.Text, nullable=False, server_default=""),
        sa.Column("partition", sa.Integer, nullable=False, server_default="0"),
        sa.Column("progress", sa.LargeBinary),
        sa.Column("origin", sa.LargeBinary),
        sa.PrimaryKeyConstraint("cluster", name="pk_feeds"),
        sa.ForeignKeyConstraint(["cluster"], ["clusters.name"], name="fk_feeds_cluster"),
    )
    op.create_table(
        "partitions",
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("partition", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("topic", "partition", name="pk_partitions"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )

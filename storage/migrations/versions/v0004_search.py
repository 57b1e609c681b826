"""Add the search table with its inverted index. `storage.schema` fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ADD = "INSERT INTO search_words (rowid, terms) VALUES (new.key, new.terms);"
_REMOVE = "INSERT INTO search_words (search_words, rowid, terms) VALUES ('delete', old.key, old.terms);"


def upgrade() -> None:
    op.create_table(
        "search",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False, autoincrement=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("namespace", "names", "terms")),
        sa.PrimaryKeyConstraint("key", name="pk_search"),
        sa.UniqueConstraint("number", name="uq_search_number"),
        sa.ForeignKeyConstraint(["number"], ["incidents.number"], name="fk_search_number", ondelete="CASCADE"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("CREATE INDEX search_words ON search USING gin (string_to_array(terms, ' '))")
    else:
        op.execute("""
            CREATE VIRTUAL TABLE search_words USING fts5(
                terms, content='search', content_rowid='key', tokenize='ascii', detail='none', columnsize=0
            )""")
        for event, body in {"insert": _ADD, "delete": _REMOVE, "update": _REMOVE + _ADD}.items():
            op.execute(f"CREATE TRIGGER search_words_{event} AFTER {event} ON search BEGIN {body} END")
    for column in ("closed_at", "wrong_at"):
        where = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"ix_handling_{column}", "handling", [column], sqlite_where=where, postgresql_where=where)

"""Reads a cluster's latest attempts and its nodes' present records, for the web page."""

from sqlalchemy import select

from correlate.attempt import Attempt, NodePeriod, NodeRecord
from storage.attempts import rows
from storage.db.database import Database
from storage.incidents import documents
from storage.tables import attempts, node_periods, node_records


def latest_attempts(database: Database, cluster: str, most: int) -> list[Attempt]:
    """Returns the attempts that ended last, newest first and without their diagnoses."""
    query = select(*(column for column in attempts.c if column.name != "diagnosis"))
    query = query.filter_by(cluster=documents.key(cluster)).order_by(attempts.c.ended.desc()).limit(most)
    with database.read() as connection:
        return rows.attempts_in(connection.execute(query))


def present_nodes(database: Database, cluster: str, node: str = "") -> tuple[list[NodePeriod], list[NodeRecord]]:
    """Returns the periods that have not ended and the records, of one node or of all."""
    ours = {"cluster": documents.key(cluster)} | ({"node": documents.key(node)} if node else {})
    with database.read() as connection:
        periods = connection.scalars(select(node_periods.c.document).filter_by(**ours, ended=None)).all()
        records = connection.scalars(select(node_records.c.document).filter_by(**ours)).all()
    return rows.decoded(periods, NodePeriod), rows.decoded(records, NodeRecord)

"""What the judge has learned. Whatever comes from a ticket is deleted with it."""

from sqlalchemy import JSON, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text, UniqueConstraint

from desk.tickets.tables import tickets
from ingest.database import Moment, metadata

# At most one row: the last `desk train`. The examples are kept so that another embedder can be fitted.
trainings = Table(
    "trainings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("examples", JSON, nullable=False),
    sqlite_autoincrement=True,
)

# Fitted heads, which can be fitted again. One with no training is the built-in head for another embedder.
heads = Table(
    "heads",
    metadata,
    Column("key", Text, primary_key=True),
    Column("training_id", ForeignKey(trainings.c.id, ondelete="CASCADE")),
    Column("data", LargeBinary, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("ticket_id", ForeignKey(tickets.c.id, ondelete="CASCADE"), nullable=False),
    Column("question", Text, nullable=False),
    Column("label", Text, nullable=False),
    UniqueConstraint("ticket_id", "question"),
    sqlite_autoincrement=True,
)

fingerprints = Table(
    "fingerprints",
    metadata,
    Column("ticket_id", ForeignKey(tickets.c.id, ondelete="CASCADE"), primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("sketch", LargeBinary, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("facts", LargeBinary, nullable=False),
    # A starting process reads every sketch, and this lets it do so without reading the rest.
    Index("ix_fingerprints_sketch", "embedder", "ticket_id", "sketch"),
)

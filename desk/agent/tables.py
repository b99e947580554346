"""Conversations, and what the desk knows about each requester."""

from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text

from ingest.database import Moment, metadata

turns = Table(
    "turns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("requester", Text, index=True),
    Column("question", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("answered", Boolean, nullable=False),
    Column("sources", JSON, nullable=False),
    Column("understanding", JSON, nullable=False),
    Column("at", Moment, nullable=False),
    Index(None, "conversation", "id"),
)

profile_fields = Table(
    "profile_fields",
    metadata,
    Column("requester", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

memories = Table(
    "memories",
    metadata,
    Column("requester", Text, primary_key=True),
    Column("package", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("at", Moment, nullable=False),
)

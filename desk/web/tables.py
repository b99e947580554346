"""Who may use the server. Secrets are stored as hashes only."""

from sqlalchemy import Column, ForeignKey, Index, Integer, String, Table, text

from ingest.database import Moment, metadata

# A revoked token keeps its row, so that its id, which marks the tickets that it submitted, never passes to another.
tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False),
    Column("role", String, nullable=False),
    Column("digest", String, nullable=False, unique=True),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
    Index(
        None, "name", unique=True, sqlite_where=text("revoked_at IS NULL"), postgresql_where=text("revoked_at IS NULL")
    ),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", String, primary_key=True),
    Column("token_id", ForeignKey("tokens.id", ondelete="CASCADE"), nullable=False),
    Column("expires_at", Moment, nullable=False),
)

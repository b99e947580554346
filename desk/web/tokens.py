"""Named, revocable tokens, and the browser sign-ins made with them."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Executable, bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from desk.web.tables import sign_ins, tokens
from ingest.database import Database, now
from ingest.errors import DeskError, UsageError

Role = Literal["staff", "submit"]

MAX_NAME = 64
SIGN_IN_LIFETIME = timedelta(days=30)

ALL = select(tokens.c.id, tokens.c.name, tokens.c.role, tokens.c.created_at, tokens.c.revoked_at)
LIVE = ALL.where(tokens.c.revoked_at.is_(None))
BY_SECRET = LIVE.where(tokens.c.digest == bindparam("digest"))
BY_COOKIE = LIVE.join(sign_ins).where(
    sign_ins.c.digest == bindparam("digest"), sign_ins.c.expires_at > bindparam("now")
)


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None

    @property
    def mark(self) -> str:
        """What its tickets are marked with. A later token of the same name has another mark, and cannot read them."""
        return f"{self.name} (token {self.id})"


class Tokens:
    """Nothing is cached, so a revoked token stops working at once, on every machine."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def create(self, name: str, role: Role = "staff") -> str:
        """Return the new token's secret, which cannot be shown again."""
        name = _checked(name)
        secret = f"desk_{secrets.token_urlsafe(32)}"
        try:
            with self.database.write() as connection:
                connection.execute(
                    insert(tokens).values(name=name, role=role, digest=_digest(secret), created_at=now())
                )
        except IntegrityError as error:
            raise DeskError(f"A token is already named {name!r}. Choose another name, or revoke that one.") from error
        return secret

    def revoke(self, name: str) -> Token:
        with self.database.write() as connection:
            row = connection.execute(
                update(tokens)
                .where(tokens.c.name == _checked(name), tokens.c.revoked_at.is_(None))
                .values(revoked_at=now())
                .returning(*ALL.selected_columns)
            ).first()
        if row is None:
            raise DeskError(f"No token in use is named {name!r}. `desk token list` shows them.")
        return Token(*row)

    def list(self) -> tuple[Token, ...]:
        """Every token, the revoked ones included, oldest first."""
        return self._select(ALL.order_by(tokens.c.id))

    def by_secret(self, secret: str) -> Token | None:
        return next(iter(self._select(BY_SECRET, digest=_digest(secret))), None)

    def by_cookie(self, cookie: str) -> Token | None:
        return next(iter(self._select(BY_COOKIE, digest=_digest(cookie), now=now())), None)

    def sign_in(self, token: Token) -> str:
        """Return a cookie value. It is not the token, since browsers send cookies to every port of a host."""
        cookie = secrets.token_urlsafe(32)
        with self.database.write() as connection:
            connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < now()))
            connection.execute(
                insert(sign_ins).values(digest=_digest(cookie), token_id=token.id, expires_at=now() + SIGN_IN_LIFETIME)
            )
        return cookie

    def sign_out(self, cookie: str) -> None:
        with self.database.write() as connection:
            connection.execute(delete(sign_ins).where(sign_ins.c.digest == _digest(cookie)))

    def _select(self, query: Executable, **parameters: Any) -> tuple[Token, ...]:
        with self.database.read() as connection:
            return tuple(Token(*row) for row in connection.execute(query, parameters))


def _checked(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise UsageError(f"A token's name is 1 to {MAX_NAME} printable characters. Use the person's or program's name.")
    return name


def _digest(secret: str) -> str:
    # A slow hash protects guessable passwords. These secrets are 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

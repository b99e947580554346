"""Settings: arguments first, then `DESK_*` variables, then `desk.toml` in the data folder."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from ingest.errors import DeskError, UsageError

SearchMode = Literal["before-invoke", "on-demand"]
Handler = Literal["agent", "file", "human"]
Positive = Annotated[float, msgspec.Meta(gt=0)]

DEFAULT_HANDLERS: Mapping[str, Handler] = {"package_upgrade": "agent", "billing": "file", "other": "file"}

# Variables that other programs define, read when the desk's own is not set.
FOREIGN_VARIABLES = {
    "ollama_host": "OLLAMA_HOST",
    "openai_base_url": "OPENAI_BASE_URL",
    "openai_api_key": "OPENAI_API_KEY",
}


@dataclass(frozen=True)
class Settings:
    """Every setting. docs/settings.md describes each."""

    home: Path

    chat_model: str = "ollama:llama3.1"
    embedder: str = "onnx:Xenova/all-MiniLM-L6-v2"
    search_mode: SearchMode = "before-invoke"
    ollama_host: str = "127.0.0.1:11434"
    openai_base_url: str | None = None
    openai_api_key: str | None = field(default=None, repr=False)
    model_timeout: Positive = 120
    context_tokens: Annotated[int, msgspec.Meta(ge=1024)] = 4096

    database_url: str | None = field(default=None, repr=False)
    qdrant_url: str | None = None
    qdrant_api_key: str | None = field(default=None, repr=False)

    categories: dict[str, Handler] = field(default_factory=dict)
    staff_name: str | None = None
    overdue_hours: Positive = 24

    smtp_url: str | None = field(default=None, repr=False)
    mail_from: str | None = None
    signature: str = "The support team"
    reply_webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    staff_email: str | None = None
    staff_webhook_url: str | None = field(default=None, repr=False)
    imap_url: str | None = field(default=None, repr=False)
    imap_poll_seconds: Positive = 30

    allowed_hosts: str = ""
    requests_per_minute: Annotated[int, msgspec.Meta(gt=0)] = 12_000

    otel_endpoint: str | None = None
    otel_ticket_text: bool = False

    @property
    def database_file(self) -> Path:
        """The embedded database, which is used unless `database_url` is set."""
        return self.home / "desk.db"

    @property
    def handlers(self) -> dict[str, Handler]:
        """Who takes each category: the defaults, then the `[categories]` table."""
        return {**DEFAULT_HANDLERS, **self.categories}

    def make_home(self) -> Path:
        """The data folder, made if need be, for its owner alone."""
        fix = "Set DESK_HOME to a folder that you can write."
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DeskError(f"Cannot make the data folder {self.home}: {error.strerror}. {fix}") from error
        if not os.access(self.home, os.W_OK):
            raise DeskError(f"The data folder {self.home} is read-only. {fix}")
        return self.home

    @classmethod
    def load(cls, home: str | Path | None = None, **overrides: Any) -> "Settings":
        folder = Path(home or os.environ.get("DESK_HOME") or _default_home()).expanduser().absolute()
        types = {setting.name: setting.type for setting in fields(cls) if setting.name != "home"}
        file = folder / "desk.toml"
        given = {name: (value, f"`{name}` in {file}") for name, value in _read_toml(file).items()}
        for name in types:
            for variable in (FOREIGN_VARIABLES.get(name, ""), f"DESK_{name.upper()}"):
                if value := os.environ.get(variable, "").strip():
                    given[name] = value, variable
        given |= {name: (value, f"`{name}`") for name, value in overrides.items() if value is not None}

        values = {}
        for name, (value, origin) in given.items():
            if name not in types:
                raise UsageError(f"{origin} is not a setting. The settings are: {', '.join(types)}.")
            try:
                values[name] = msgspec.convert(value, types[name], strict=False)
            except msgspec.ValidationError as error:
                hint = CHOICES.get(name, "See docs/settings.md.")
                raise UsageError(f"{origin} is not valid: {error}. {hint}") from error
        return cls(folder, **values)


CHOICES = {
    "search_mode": "Use before-invoke or on-demand.",
    "categories": 'Write a [categories] table in desk.toml, with lines like billing = "agent", "file" or "human".',
}


def _default_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("desk", appauthor=False)


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {file}: {error}. Correct it, and save it as UTF-8.") from error

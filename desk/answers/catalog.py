"""Which packages and releases the library has notes for."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    aliases: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    """Oldest first."""


class Catalog:
    def __init__(self, packages: tuple[Package, ...] = ()) -> None:
        self.packages = packages
        """By name."""

    def find(self, name: str) -> Package | None:
        """The package with this name or alias, however it is spelled."""
        return next((p for p in self.packages if name.lower() in (p.name.lower(), *map(str.lower, p.aliases))), None)

"""The release-notes agent: search as context, a chat model, and a check of what it says."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from desk.agent.text_search import SearchFailed, TextSearchProvider, TextSearchResult

__all__ = ["SearchFailed", "TextSearchProvider", "TextSearchResult"]


def __getattr__(name: str) -> Any:
    """The framework takes a third of a second to import, which a desk with no chat model never pays."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from desk.agent import text_search

    return getattr(text_search, name)

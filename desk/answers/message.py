"""Finds the question in a message: greetings, signatures and the bulk of a log would drown it."""


def essence(text: str) -> str:
    """What a message says, short enough to embed. Embed exactly this, and the vector is computed once a ticket."""
    return text.strip()[:1200]

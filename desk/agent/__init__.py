"""The release-notes agent: search as context, a chat model, and a check of what it says."""

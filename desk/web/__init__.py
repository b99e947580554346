"""The inbox and the HTTP API."""

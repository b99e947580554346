"""Triage: the workflow that a ticket runs through, and the judgements behind it."""

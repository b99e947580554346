"""Tickets from files and mailboxes."""

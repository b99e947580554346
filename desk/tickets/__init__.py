"""Tickets: their model, storage, intake and delivery."""

"""How a ticket is judged: its category, whether it needs a person, its severity and its duplicates."""

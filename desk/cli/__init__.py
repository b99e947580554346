"""The command line: parse, call the Desk, present."""

"""From a question to a cited answer, with no chat model."""

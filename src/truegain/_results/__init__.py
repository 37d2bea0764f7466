"""A run as typed results: the recorded decision, with what the searches did and what weakens it."""

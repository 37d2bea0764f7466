"""A folder as the candidate: frozen once, copied for each evaluation, and run confined."""

"""The concepts that every layer shares: candidates, items, outcomes, events and results. They do no work."""

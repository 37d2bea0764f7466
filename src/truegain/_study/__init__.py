"""Plans, the engine that runs them, and all that is computed from a ledger."""

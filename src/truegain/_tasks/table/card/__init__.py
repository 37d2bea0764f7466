"""The model card: a parsed formula as a rate table, column by column."""

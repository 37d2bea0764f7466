"""Predict a number from a table, with a model that prints itself."""

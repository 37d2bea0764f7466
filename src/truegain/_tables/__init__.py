"""Users' files in, a DataFrame out."""

from truegain._tables.names import column
from truegain._tables.read import read_table, read_tables
from truegain._tables.write import csv_text

__all__ = ["column", "csv_text", "read_table", "read_tables"]

"""Users' files in, a DataFrame out."""

from truegain._tables.names import column
from truegain._tables.read import read_table, read_tables
from truegain._tables.values import Units
from truegain._tables.write import csv_text

__all__ = ["Units", "column", "csv_text", "read_table", "read_tables"]

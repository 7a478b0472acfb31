"""Data tables: reading them as people save them, and choosing their input and output columns."""

from fuzzyforge.tuner.tables.choice import Samples, choose_columns, match_columns
from fuzzyforge.tuner.tables.objects import table_from_object
from fuzzyforge.tuner.tables.reader import read_table
from fuzzyforge.tuner.tables.table import Column, Table

__all__ = ["Column", "Samples", "Table", "choose_columns", "match_columns", "read_table", "table_from_object"]

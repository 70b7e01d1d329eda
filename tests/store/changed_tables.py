"""A pytest plugin for `test_rows`: every table gets a new first column, and has its others rearranged."""

import importlib
import sys
from unittest.mock import patch

from sqlalchemy import Column, Table, Text


def changed_table(name, metadata, *parts, **options):
    columns = [part for part in parts if isinstance(part, Column)]
    key = [column for column in columns if column.primary_key]
    values = [column for column in reversed(columns) if not column.primary_key]
    indexes = [part for part in parts if not isinstance(part, Column)]
    added = Column("added_later", Text, nullable=False, server_default="new")
    return Table(name, metadata, added, *values, *key, *indexes, **options)


assert "tickwork.store.tables" not in sys.modules
with patch("sqlalchemy.Table", changed_table):
    importlib.import_module("tickwork.store.tables")

"""CSV, Parquet and Excel files, as people save them, read in chunks of bounded size."""

from gausskit.io.tables.names import match_name
from gausskit.io.tables.table import Chunk, Table

__all__ = ["Chunk", "Table", "match_name"]

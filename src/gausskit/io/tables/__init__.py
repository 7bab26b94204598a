"""Files of tables, as people save them, read in chunks of bounded size."""

from gausskit.io.tables.headings import match_name
from gausskit.io.tables.reader import ReadOptions
from gausskit.io.tables.table_files import Chunk, TableFiles

__all__ = ["Chunk", "ReadOptions", "TableFiles", "match_name"]

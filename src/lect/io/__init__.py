"""The only code that reads users' files, or reads and writes model files."""

from lect.io.options import ReadOptions
from lect.io.paths import PathLike, atomic_path
from lect.io.table import Table
from lect.io.tables.read import as_table, read_batches, read_table, read_tables
from lect.io.writing.write import write_table

__all__ = [
    "PathLike",
    "ReadOptions",
    "Table",
    "as_table",
    "atomic_path",
    "read_batches",
    "read_table",
    "read_tables",
    "write_table",
]

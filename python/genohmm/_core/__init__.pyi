from . import engine, marks, reads, sequences, tables, text, threads, tracks

__all__ = [
    "__version__",
    "engine",
    "marks",
    "reads",
    "sequences",
    "tables",
    "text",
    "threads",
    "tracks",
]

__version__: str

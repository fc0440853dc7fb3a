from . import engine, marks, reads, sequences, tables, threads, tracks

__all__ = ["__version__", "engine", "marks", "reads", "sequences", "tables", "threads", "tracks"]

__version__: str

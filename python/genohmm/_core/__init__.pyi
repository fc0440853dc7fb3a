from . import engine, reads, sequences, tables, threads, tracks

__all__ = ["__version__", "engine", "reads", "sequences", "tables", "threads", "tracks"]

__version__: str

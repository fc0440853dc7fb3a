from . import engine, reads, sequences, threads, tracks

__all__ = ["__version__", "engine", "reads", "sequences", "threads", "tracks"]

__version__: str

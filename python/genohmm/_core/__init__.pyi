from . import engine, reads, sequences, threads, tracks

__all__ = ["engine", "reads", "sequences", "threads", "tracks"]

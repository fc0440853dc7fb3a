"""Settings for a process that runs one command, and spends much of its time on imports."""

import atexit
import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_SWITCH_SECONDS = 0.0002


def tune_process() -> None:
    """Call this before any heavy import. A library must not: it changes the whole interpreter."""
    # Imports make many objects and no garbage, so the collector would search them in vain,
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # and at the exit it would take them apart one by one.
    atexit.register(gc.freeze)
    # A thread that is back from Rust, numpy or polars waits this long for one that runs Python.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Idle BLAS threads spin for 2^n cycles, by default long enough to take a core from ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")

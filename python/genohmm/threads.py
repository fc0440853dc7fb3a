"""How many threads the Rust core uses."""

from genohmm._core import threads

get_threads = threads.get_threads
set_threads = threads.set_threads

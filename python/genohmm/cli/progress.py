"""The progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from genohmm.progress import Progress, silent


@contextmanager
def progress_bar(*, hidden: bool = False) -> Iterator[Progress]:
    """A bar on stderr, if that is a terminal. It is wiped at the end."""
    if hidden or not sys.stderr.isatty():
        yield silent
        return

    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Reading", total=1)
        # A task that once reaches its total stops its clock for good.
        yield lambda stage, done: bar.update(task, description=stage, completed=min(done, 0.999))

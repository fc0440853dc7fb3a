"""`genohmm completion`."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from genohmm.cli.main import native_app
from genohmm.cli.shared import example

app = App(
    name="completion",
    help_epilogue=example("genohmm completion bash > genohmm.bash", "source genohmm.bash"),
)


@app.default
def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that makes the Tab key complete commands, options and files.

    Parameters
    ----------
    shell
        The shell that is to load it.
    """
    from genohmm.compat.chromhmm import COMMANDS

    whole = native_app()
    del whole["chromhmm"]
    chromhmm = whole.command(App(name="chromhmm"))
    for name in COMMANDS:
        chromhmm.command(_takes_files, name=name)
    print(whole.generate_completion(shell=shell))


def _takes_files(*files: Path) -> None:
    """One of ChromHMM's commands."""

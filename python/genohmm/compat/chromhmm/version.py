"""Version."""

from dataclasses import dataclass

from genohmm import __version__
from genohmm.compat.chromhmm.command import Command
from genohmm.compat.chromhmm.outputs import Outputs


@dataclass(frozen=True, kw_only=True)
class Version(Command):
    """Print the version of ChromHMM whose results these commands match."""

    def run(self, outputs: Outputs) -> None:
        print(f"This is Version 1.24 of ChromHMM's commands, as written in genohmm {__version__}")

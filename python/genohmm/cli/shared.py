"""The options of every native command, and the way that each is run."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ParamSpec, TypeVar

from cyclopts import Parameter, validators

from genohmm.cli.progress import progress_bar
from genohmm.threads import set_threads

if TYPE_CHECKING:
    from genohmm.report.folder import OutputFolder

P = ParamSpec("P")
R = TypeVar("R")

_NOT_PARAMETERS = ("seed", "progress", "folder")

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


@Parameter(name="*", group="Shared options")
@dataclass(frozen=True, kw_only=True)
class Shared:
    """The options of every native command.

    Parameters
    ----------
    out
        Folder for the results. By default named after the command, as genohmm-chip-call.
    seed
        The same seed gives the same files.
    threads
        By default GENOHMM_THREADS, else every core. The results do not depend on it.
    quiet
        Print only warnings and errors.
    no_report
        Do not write report.html.
    """

    out: Path | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**63))] = 1
    threads: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lt=2**31))] = None
    quiet: Flag = False
    no_report: Flag = False

    def location(self, command: str) -> Path:
        """The folder of this command's results."""
        return self.out or Path("-".join(["genohmm", *command.split()]))

    def run(
        self,
        command: str,
        method: Callable[P, R],
        write: Callable[[R, "OutputFolder"], str],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Call `method`, have `write` fill the output folder, and print the line that it returns.

        A method with a `seed` or `progress` parameter gets it from here. Its other arguments go
        into the summary, and those that are paths are never overwritten.
        """
        from genohmm import cache_files
        from genohmm.report.folder import OutputFolder

        set_threads(self.threads)
        parameters = inspect.signature(method).parameters
        given = dict(zip(parameters, args, strict=False)) | kwargs
        defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        recorded = given | {name: value for name, value in defaults.items() if name not in given}
        folder = OutputFolder(
            self.location(command),
            command=command,
            parameters={k: v for k, v in recorded.items() if k not in _NOT_PARAMETERS},
            seed=self.seed,
            report=not self.no_report,
        )
        with (
            cache_files.located(folder.location),
            self._writing(folder),
            progress_bar(hidden=self.quiet) as progress,
        ):
            supplied = {"seed": self.seed, "progress": progress}
            kwargs.update({k: v for k, v in supplied.items() if k in parameters})
            result = method(*args, **kwargs)
            progress("Writing", 0)
            headline = write(result, folder)
        if not self.quiet:
            print(f"{headline}\nResults are in {folder.location}")

    @contextmanager
    def _writing(self, folder: "OutputFolder") -> Iterator[None]:
        with folder:
            yield


@Parameter(name="*", group="Shared options")
@dataclass(frozen=True, kw_only=True)
class Spread(Shared):
    """The options of a command that can use several machines.

    Parameters
    ----------
    scheduler
        The address of a Dask scheduler, whose workers make the passes over the data.
    """

    scheduler: str | None = None

    @contextmanager
    def _writing(self, folder: "OutputFolder") -> Iterator[None]:
        from genohmm.fit.cluster import on_cluster

        with folder, on_cluster(self.scheduler):
            yield


@Parameter(name="*", group="Shared options")
@dataclass(frozen=True, kw_only=True)
class Resumable(Shared):
    """The options of a command whose fit may be long.

    Parameters
    ----------
    resume
        Go on from the checkpoint that the same command left in the folder when it was killed.
    """

    resume: Flag = False

    @contextmanager
    def _writing(self, folder: "OutputFolder") -> Iterator[None]:
        from genohmm.fit.checkpoint import checkpoint
        from genohmm.report.folder import CHECKPOINT

        # The data are known by their content, so they may have moved.
        given = folder.summary["parameters"].items()
        settings = {k: v for k, v in given if not isinstance(v, Path | list)}
        settings |= {"command": folder.summary["command"], "seed": self.seed}
        journal = checkpoint(folder.location / CHECKPOINT, resume=self.resume, settings=settings)
        with journal, super()._writing(folder):
            yield
            if self.resume:
                folder.clear_killed_runs()


@Parameter(name="*", group="Shared options")
@dataclass(frozen=True, kw_only=True)
class Fitting(Resumable, Spread):
    """The options of a command whose fit passes over all its data."""


DEFAULTS, SPREAD, RESUMABLE, FITTING = Shared(), Spread(), Resumable(), Fitting()


def example(*lines: str) -> str:
    """A command's `help_epilogue`."""
    return "\n  ".join(["Example:", *lines])

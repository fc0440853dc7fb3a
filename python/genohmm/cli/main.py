"""The entry point: finds the command, and turns what goes wrong into a message and a status."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from genohmm import __version__
from genohmm.cli.process import tune_process
from genohmm.errors import FitWarning, InputError, InputWarning

if TYPE_CHECKING:
    from cyclopts import App

BAD_INPUT = 2
INTERRUPTED = 130
# How polars starts the warning that it gives just before it crashes.
OLD_PROCESSOR = "Missing required CPU features"

# Each names a module of this package with an `app`. Only the one that is asked for is imported.
COMMANDS: dict[str, str] = {
    "demo": "Try genohmm, or one method, on data that need no download.",
    "chromatin": "Chromatin states from histone marks.",
    "dna": "Find atypical and homogeneous regions of a genome, and count its words.",
    "nucleosome": "Call nucleosomes from a signal, and predict them from the sequence.",
    "expression": "Expressed segments from tiling arrays or RNA-seq coverage.",
    "rhom": "Segment DNA with the files of R'HOM.",
    "chip": "Find enriched regions in ChIP-chip probes or ChIP-seq reads.",
    "methylation": "Methylation states from MeDIP arrays or bisulfite counts.",
    "diff": "Find regions where a histone mark differs between two samples.",
    "completion": "Print a script that makes the Tab key complete commands and options.",
}


def native_app() -> "App":
    """The parser of every command but ChromHMM's, which start sooner without it."""
    from cyclopts import App

    from genohmm.cli.help import Columns

    app = App(
        name="genohmm",
        help="Fast, exact hidden Markov and semi-Markov models for genomes.",
        help_format="plaintext",
        help_formatter=Columns(),
        help_epilogue="Example:\n  genohmm demo",
        version=__version__,
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for name, summary in COMMANDS.items():
        app.command(f"genohmm.cli.{name}:app", name=name, help=summary)
    app.command(_chromhmm, name="chromhmm")
    return app


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit status."""
    if argv is None:
        tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Printing a name that the locale lacks must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.simplefilter("default", FitWarning)
        warnings.filterwarnings("error", OLD_PROCESSOR, RuntimeWarning)
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            match list(sys.argv[1:] if argv is None else argv):
                case ["chromhmm", *arguments]:
                    _chromhmm(*arguments)
                case arguments:
                    _native(arguments)
        except KeyboardInterrupt:
            return INTERRUPTED
        except InputError as error:
            _say("error", error)
            return BAD_INPUT
        except OSError as error:
            _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
            return BAD_INPUT
        except MemoryError:
            _say("error", "there is not enough memory for this job")
            return BAD_INPUT
        except RuntimeWarning as warning:
            if not str(warning).startswith(OLD_PROCESSOR):
                raise
            _say("error", "on this processor, first run: pip install 'polars[rtcompat]'")
            return BAD_INPUT
    return 0


def _native(arguments: list[str]) -> None:
    from cyclopts import CycloptsError

    try:
        native_app()(arguments)
    except CycloptsError as error:
        raise InputError(str(error)) from None


def _chromhmm(*arguments: str) -> None:
    """ChromHMM's commands, with its flags and files."""
    # Unused here, numpy's BLAS threads would spin for a tenth of a short command's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from genohmm.compat import chromhmm

    chromhmm.run(arguments)


def _say(kind: str, message: object) -> None:
    # Messages quote users' files, whose control characters must not reach the terminal.
    line = "".join(c if c.isprintable() else " " for c in str(message))
    print(f"genohmm: {kind}: {line}", file=sys.stderr)

"""`genohmm rhom`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from genohmm.cli.progress import progress_bar
from genohmm.cli.shared import example

app = App(name="rhom", help_epilogue=example("genohmm rhom -model m.txt -seq list.txt -em em.txt"))


@app.default
def rhom(
    *,
    model: Annotated[Path, Parameter(name=["-model", "--model"])],
    seq: Annotated[Path, Parameter(name=["-seq", "--seq"])],
    em: Annotated[Path, Parameter(name=["-em", "--em"])],
    seed: Annotated[int, Parameter(name=["-seed", "--seed"])] = 1,
) -> None:
    """Segment DNA by EM, with the input and output files of R'HOM's rhom.em.

    Parameters
    ----------
    model
        The file that gives model (the order), nstate and type.
    seq
        The file that lists the sequence files.
    em
        The file that gives niter, eps, and starting values or nb_sel random starts.
    seed
        Chooses the random starts.
    """
    from genohmm.compat.rhom import run

    with progress_bar() as progress:
        result = run(model, seq, em, seed=seed, progress=progress)
    print(f"Log-likelihood {result.fit.log_likelihood:.2f}; the trace is {result.files[0]}")

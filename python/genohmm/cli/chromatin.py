"""`genohmm chromatin`."""

from functools import partial
from pathlib import Path

from cyclopts import App

from genohmm.cli.shared import DEFAULTS, Flag, Shared, example
from genohmm.methods import chromatin

app = App(
    name="chromatin",
    help="Chromatin states from histone marks.",
    help_epilogue=example("genohmm chromatin learn binary/ --states 15"),
)


@app.command(help_epilogue=example("genohmm chromatin learn binary/ --states 15 --out states"))
def learn(
    binary_dir: Path,
    /,
    *,
    states: int,
    bin_size: int | None = None,
    chrom_sizes: Path | None = None,
    posteriors: Flag = False,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    shared: Shared = DEFAULTS,
) -> None:
    """Learn chromatin states from binarised marks, and segment the genome with them.

    Parameters
    ----------
    binary_dir
        A folder of ChromHMM's binary files, or one such file.
    states
        How many states to learn.
    bin_size
        In bases. By default what the data record, else 200.
    chrom_sizes
        Chromosome lengths, to check the bins against and to cut the last segments.
    posteriors
        Also write a bigWig of each state's posterior probability.
    starts
        How many starting models to race.
    max_iter
        The most EM updates.
    tol
        Stop when an update gains less log-likelihood than this.
    """
    from genohmm.report.chromatin import write_states

    shared.run(
        "chromatin learn",
        chromatin.learn,
        partial(write_states, posteriors=posteriors),
        binary_dir,
        states=states,
        bin_size=bin_size,
        chrom_sizes=chrom_sizes,
        starts=starts,
        max_iter=max_iter,
        tol=tol,
    )


@app.command(help_epilogue=example("genohmm chromatin segment states/model.json binary/ --out new"))
def segment(
    model: Path,
    binary_dir: Path,
    /,
    *,
    bin_size: int | None = None,
    chrom_sizes: Path | None = None,
    posteriors: Flag = False,
    shared: Shared = DEFAULTS,
) -> None:
    """Segment binarised marks with a saved model.

    Parameters
    ----------
    model
        A model.json, or ChromHMM's model_K.txt.
    binary_dir
        A folder of ChromHMM's binary files, or one such file.
    bin_size
        In bases. By default what the model or the data record, else 200.
    chrom_sizes
        Chromosome lengths, to check the bins against and to cut the last segments.
    posteriors
        Also write a bigWig of each state's posterior probability.
    """
    from genohmm.report.chromatin import write_states

    shared.run(
        "chromatin segment",
        chromatin.segment,
        partial(write_states, posteriors=posteriors),
        model,
        binary_dir,
        bin_size=bin_size,
        chrom_sizes=chrom_sizes,
    )

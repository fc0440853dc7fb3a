"""`genohmm nucleosome`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from genohmm.cli.shared import DEFAULTS, RESUMABLE, Flag, Resumable, Shared, example

app = App(
    name="nucleosome",
    help="Call nucleosomes from a signal, and predict them from the sequence.",
    help_epilogue=example(
        "genohmm nucleosome call mnase.bam --out calls",
        "genohmm nucleosome train genome.fa --map calls/segments.bed --out model",
        "genohmm nucleosome predict model/model.json other.fa",
    ),
)

Map = Annotated[Path, Parameter(help="BED of nucleosomes, or of their dyads.")]
Depleted = Annotated[Flag, Parameter(help="The map lists the free regions instead.")]
Method = Annotated[
    Literal["default", "paper"],
    Parameter(help="The most accurate model, or the HGHMM method as published."),
]
Covariates = Annotated[
    tuple[Path, ...],
    Parameter(
        name="--covariate",
        negative=(),
        show_default=False,
        help="A track to predict from, beside the sequence. Repeat it for more, in one order.",
    ),
]
Components = Annotated[int, Parameter(help="Principal components of the paper's regression.")]
Emission = Annotated[
    Literal["logistic", "normal"], Parameter(help="The distribution of the paper's score.")
]
Draws = Annotated[int, Parameter(help="Kept from each of the paper's two Gibbs chains.")]
MaxGap = Annotated[
    int, Parameter(help="More bases than this without a nucleosome are unmapped, not free.")
]
Listed = Parameter(negative=(), show_default=False)


def _split(lists: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


@app.command(help_epilogue=example("genohmm nucleosome call midpoints.bw --out calls"))
def call(
    signal: Path,
    /,
    *,
    kind: Literal["auto", "midpoints", "coverage", "ratios", "fragments"] = "auto",
    columns: Annotated[tuple[str, ...], Listed] = (),
    sizes: Path | None = None,
    fragment_lengths: tuple[int, int] = (120, 180),
    min_mapq: int = 0,
    shared: Shared = DEFAULTS,
) -> None:
    """Call nucleosomes and free regions from MNase data or a tiling array.

    Parameters
    ----------
    signal
        Wiggle, bedGraph or bigWig; a table of probes' log ratios; or BAM or SAM.
    kind
        What the values are. With fragments, the signal is a BED file of them.
    columns
        The replicates in a table of probes, as COL,COL. By default, all.
    sizes
        The chromosomes' lengths, for a signal that does not give them.
    fragment_lengths
        The shortest and the longest pair of reads that counts.
    min_mapq
        The least mapping quality of a read that counts.
    """
    from genohmm.methods import nucleosome
    from genohmm.report.nucleosome import write_calls

    shared.run(
        "nucleosome call",
        nucleosome.call,
        write_calls,
        signal,
        kind=kind,
        columns=_split(columns),
        sizes=sizes,
        fragment_lengths=fragment_lengths,
        min_mapq=min_mapq,
    )


@app.command(help_epilogue=example("genohmm nucleosome train genome.fa --map calls/segments.bed"))
def train(
    genome: Path,
    /,
    *,
    map: Map,
    depleted: Depleted = False,
    method: Method = "default",
    covariates: Covariates = (),
    components: Components = 10,
    emission: Emission = "logistic",
    max_gap: MaxGap = 5_000,
    shared: Shared = DEFAULTS,
) -> None:
    """Learn to predict occupancy from the sequence.

    Parameters
    ----------
    genome
        FASTA, GenBank or EMBL.
    """
    from genohmm.methods import nucleosome
    from genohmm.report.nucleosome import write_trained

    shared.run(
        "nucleosome train",
        nucleosome.train,
        write_trained,
        genome,
        map,
        depleted=depleted,
        method=method,
        covariates=covariates,
        components=components,
        emission=emission,
        max_gap=max_gap,
    )


@app.command(help_epilogue=example("genohmm nucleosome predict model/model.json genome.fa"))
def predict(
    model: Path,
    genome: Path,
    /,
    *,
    covariates: Covariates = (),
    draws: Draws = 200,
    shared: Resumable = RESUMABLE,
) -> None:
    """Predict occupancy from the sequence.

    Parameters
    ----------
    model
        The model.json from train.
    genome
        FASTA, GenBank or EMBL.
    """
    from genohmm.methods import nucleosome
    from genohmm.report.nucleosome import write_prediction

    shared.run(
        "nucleosome predict",
        nucleosome.predict,
        write_prediction,
        model,
        genome,
        covariates=covariates,
        draws=draws,
    )


@app.command(
    help_epilogue=example("genohmm nucleosome evaluate genome.fa --map map.bed --test chrIII")
)
def evaluate(
    genome: Path,
    /,
    *,
    map: Map,
    depleted: Depleted = False,
    method: Method = "default",
    covariates: Covariates = (),
    compare: Annotated[tuple[Path, ...], Listed] = (),
    test: Annotated[tuple[str, ...], Listed] = (),
    folds: int = 10,
    components: Components = 10,
    emission: Emission = "logistic",
    draws: Draws = 200,
    max_gap: MaxGap = 5_000,
    shared: Resumable = RESUMABLE,
) -> None:
    """Measure accuracy on held-out DNA, beside plain logistic regression and other tools.

    Parameters
    ----------
    genome
        FASTA, GenBank or EMBL.
    compare
        Another tool's track of occupancy. Repeat it for more.
    test
        Chromosomes to hold out, as NAME,NAME. By default, cross-validate.
    folds
        Contiguous blocks to cross-validate by.
    """
    from genohmm.methods import nucleosome
    from genohmm.report.nucleosome import write_evaluation

    shared.run(
        "nucleosome evaluate",
        nucleosome.evaluate,
        write_evaluation,
        genome,
        map,
        depleted=depleted,
        method=method,
        covariates=covariates,
        compare=compare,
        test=_split(test),
        folds=folds,
        components=components,
        emission=emission,
        draws=draws,
        max_gap=max_gap,
    )

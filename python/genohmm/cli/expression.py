"""`genohmm expression`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

from genohmm.cli.shared import DEFAULTS, Shared, example

app = App(
    name="expression",
    help="Expressed segments from tiling arrays or RNA-seq coverage.",
    help_epilogue=example(
        "genohmm expression train rna.bw --annotation genes.gtf --out trained",
        "genohmm expression predict trained/model.json other.bw --out calls",
    ),
)


@Parameter(name="*", group="Options for the signal")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How the signal is read.

    Parameters
    ----------
    regions
        Use only the intervals of this BED file.
    exclude
        Leave out the intervals of this BED file, such as repeats.
    minus
        The minus strand's coverage; SIGNAL is then the plus strand's.
    library
        For BAM: whether a read, or first mate, lies on its transcript's strand or the other.
    columns
        For probes: the replicate arrays (PM or normalised values), as COL,COL.
    mismatch
        For probes: their MM columns. By default pm_1 goes with mm_1, and so on.
    probe_length
        For probes. By default that of their sequence, else 25 or their spacing if that is more.
    """

    regions: Path | None = None
    exclude: Path | None = None
    minus: Path | None = None
    library: Literal["unstranded", "forward", "reverse"] = "unstranded"
    columns: str | None = None
    mismatch: str | None = None
    probe_length: int | None = None


@Parameter(name="*", group="Options for the expression model")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """What is trained.

    Parameters
    ----------
    method
        The most accurate model for the input, or ExpressHMM as published.
    order
        How many earlier scores an emission depends on. By default 1 for the paper's method, else 0.
    shadow_updates
        Updates beside the shadow model, which discounts doubtful labels. 0 leaves it out.
    normalise
        For probes: make the arrays' distributions equal, or divide by the 75-parameter model.
    """

    method: Literal["default", "paper"] = "default"
    order: int | None = None
    shadow_updates: int = 20
    normalise: Literal["none", "quantile", "sequence"] = "none"


READING, MODELLING = Reading(), Modelling()


@app.command(
    help_epilogue=example("genohmm expression train rna.bw --annotation genes.gtf --out trained")
)
def train(
    signal: Path,
    /,
    *,
    annotation: Path,
    modelling: Modelling = MODELLING,
    reading: Reading = READING,
    shared: Shared = DEFAULTS,
) -> None:
    """Learn what expression looks like from known exons, and call it.

    Parameters
    ----------
    signal
        Coverage (bigWig, bedGraph, wiggle), aligned reads (BAM, SAM) or a table of probes.
    annotation
        Exons, as GTF, GFF3, BED12 or plain BED.
    """
    from genohmm.methods import expression
    from genohmm.report.expression import write_training

    options = vars(modelling) | vars(reading)
    shared.run("expression train", expression.train, write_training, signal, annotation, **options)


@app.command(
    help_epilogue=example("genohmm expression predict trained/model.json other.bw --out calls")
)
def predict(
    model: Path, signal: Path, /, *, reading: Reading = READING, shared: Shared = DEFAULTS
) -> None:
    """Call expressed segments with a trained model.

    Parameters
    ----------
    model
        The model.json of `genohmm expression train`.
    signal
        Of the kind that the model was trained on: coverage or reads, or probes.
    """
    from genohmm.methods import expression
    from genohmm.report.expression import write_prediction

    options = vars(reading)
    shared.run("expression predict", expression.predict, write_prediction, model, signal, **options)


@app.command(help_epilogue=example("genohmm expression evaluate rna.bw --annotation genes.gtf"))
def evaluate(
    signal: Path,
    /,
    *,
    annotation: Path,
    folds: int = 6,
    by: Literal["block", "gene"] = "block",
    test_regions: Path | None = None,
    compare: Path | None = None,
    modelling: Modelling = MODELLING,
    reading: Reading = READING,
    shared: Shared = DEFAULTS,
) -> None:
    """Score a model and a tuned threshold on data that they were not trained on.

    Parameters
    ----------
    signal
        Coverage (bigWig, bedGraph, wiggle), aligned reads (BAM, SAM) or a table of probes.
    annotation
        Exons, as GTF, GFF3, BED12 or plain BED.
    folds
        Of the cross-validation.
    by
        Fold by contiguous blocks, or by genes; the latter scores only within genes.
    test_regions
        Instead of cross-validating, train outside the intervals of this BED file and score inside.
    compare
        Also score the calls of this BED file.
    """
    from genohmm.methods import expression
    from genohmm.report.expression import write_evaluation

    shared.run(
        "expression evaluate",
        expression.evaluate,
        write_evaluation,
        signal,
        annotation,
        folds=folds,
        by=by,
        test_regions=test_regions,
        compare=compare,
        **vars(modelling) | vars(reading),
    )

"""The commands of `genohmm chromatin` that lead from reads to named states and their changes."""

from pathlib import Path

from cyclopts import App

from genohmm.cli.shared import DEFAULTS, Shared, example
from genohmm.methods import chromatin

app = App()


@app.command(help_epilogue=example("genohmm chromatin name states/model.json --out names"))
def name(
    model: Path,
    /,
    *,
    segments: Path | None = None,
    annotation: Path | None = None,
    shared: Shared = DEFAULTS,
) -> None:
    """Name and colour a model's states by rule, in a states.tsv that you can edit.

    Parameters
    ----------
    model
        A model.json, or ChromHMM's model_K.txt.
    segments
        Segments of that model, to check the names against the annotation.
    annotation
        Genes in GTF, GFF3 or BED12.
    """
    from genohmm.report.chromatin_names import write_names

    shared.run(
        "chromatin name",
        chromatin.name,
        write_names,
        model,
        segments=segments,
        annotation=annotation,
    )

"""`genohmm expression train`."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl

from genohmm.display import Result
from genohmm.fit.em import Fit
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File
from genohmm.methods.expression.caller import Caller, Method
from genohmm.methods.expression.fitting import Recipe, fit_caller
from genohmm.methods.expression.prediction import Prediction, call_segments
from genohmm.methods.expression.probes import ProbeSignal
from genohmm.methods.expression.reading import ReadingOptions
from genohmm.methods.expression.sources import (
    Normalisation,
    read_labels,
)
from genohmm.model.base import Model
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent
from genohmm.signal.spans import Spans


@dataclass(frozen=True, repr=False)
class Training(Result):
    prediction: Prediction
    """On the data that were trained on."""
    fit: Fit[HMM]
    """Of the chain on the labels, before any retraining beside the shadow model."""
    exons: Spans
    """On the signal's axis."""
    doubted: pl.DataFrame
    """`chrom`, `start`, `end`, `strand`, and a `name`: `silent_exon` or `unannotated`."""
    affinities: pl.DataFrame | None
    """What `A`, `C`, `G` and `T` add to log2 intensity at each `position` of a probe."""

    @property
    def model(self) -> Model:
        return self.prediction.model


@takes_tables
def train(
    signal: File,
    annotation: File,
    *,
    method: Method = "default",
    order: int | None = None,
    shadow_updates: int = 20,
    normalise: Normalisation = "none",
    seed: int = 1,
    progress: Progress = silent,
    **options: Any,
) -> Training:
    """Learn from the exons of `annotation` what expression looks like in `signal`, and call it.

    `options` takes the fields of `ReadingOptions`.
    """
    recipe = Recipe(method, order, shadow_updates)
    opened, within = ReadingOptions(**options).open(signal, normalise)
    labels = read_labels(annotation, opened, within & opened.measured)
    caller, fit, doubted = fit_caller(opened, labels, within, recipe, seed, progress)
    affinities = None
    if isinstance(opened, ProbeSignal):
        affinities = opened.affinities().table if opened.has_affinities else None
        reading = {"normalise": normalise, "columns": opened.columns}
        caller = Caller.new(caller.model, msgspec.structs.replace(caller.settings, **reading))
    kinds = {"silent_exon": doubted & labels.exons, "unannotated": doubted - labels.exons}
    table = pl.concat(
        pl.DataFrame(opened.axis.columns(spans) | {"name": np.full(len(spans), name)})
        for name, spans in kinds.items()
    )
    prediction = call_segments(caller, opened, within, progress)
    exons = labels.exons & within & opened.measured
    return Training(prediction, fit, exons, table.sort(pl.all()), affinities)

"""`genohmm expression evaluate`: the model and the threshold baseline, on held-out data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File
from genohmm.methods.expression.caller import Decoder, Method
from genohmm.methods.expression.fitting import Recipe, fit_caller
from genohmm.methods.expression.prediction import decode_blocks
from genohmm.methods.expression.reading import ReadingOptions
from genohmm.methods.expression.sites import Signal
from genohmm.methods.expression.sources import (
    Labels,
    Normalisation,
    allowed_spans,
    read_labels,
    read_spans,
)
from genohmm.methods.expression.threshold import Threshold, tune_threshold
from genohmm.metrics.classification import Roc
from genohmm.metrics.segments import accuracy, base_roc, length_statistics, overlap
from genohmm.metrics.validation import contiguous_blocks
from genohmm.model.checks import one_of, whole_number
from genohmm.progress import Progress, silent
from genohmm.signal.spans import Spans, Steps

Folding: TypeAlias = Literal["block", "gene"]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    metrics: pl.DataFrame
    """A row for the `model`, the `threshold` baseline and any `other` calls."""
    lengths: pl.DataFrame
    """The same rows, and one for the `annotation`."""
    overlaps: pl.DataFrame
    """Of the model's calls with each other set."""
    rocs: dict[str, Roc]
    segments: pl.DataFrame
    """The model's held-out calls: `chrom`, `start`, `end` and `strand`."""
    thresholds: list[Threshold]
    """The baseline's settings in each fold."""
    converged: bool
    log_likelihood: float
    """Of the held-out data, summed over the folds."""


@takes_tables
def evaluate(
    signal: File,
    annotation: File,
    *,
    folds: int = 6,
    by: Folding = "block",
    test_regions: File | None = None,
    compare: File | None = None,
    method: Method = "default",
    order: int | None = None,
    shadow_updates: int = 20,
    normalise: Normalisation = "none",
    seed: int = 1,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Cross-validate or, with `test_regions`, train outside them and score inside.

    `options` takes the fields of `ReadingOptions`.
    """
    recipe = Recipe(method, order, shadow_updates)
    one_of("by", by, get_args(Folding))
    opened, within = ReadingOptions(**options).open(signal, normalise)
    measured = within & opened.measured
    labels = read_labels(annotation, opened, measured)
    other = None if compare is None else read_spans(compare, opened, by_strand=True)
    if test_regions is not None:
        tests = [within & allowed_spans(opened, test_regions, None)]
    elif by == "gene":
        within, tests = _gene_folds(annotation, labels, within, measured, folds, seed)
    else:
        tests = _block_folds(labels.exons & within, within, measured, folds)
    scored = Spans.union(tests) & measured
    truth = labels.exons & scored
    if not 0 < truth.bases < scored.bases:
        place = opened.axis.extent(scored)
        raise InputError(f"scoring needs data both in and outside exons, unlike those of {place}")

    fits, thresholds = [], []
    for fold, test in enumerate(tests):
        progress("Cross-validating", fold / len(tests))
        try:
            fits.append(fit_caller(opened, labels, within - test, recipe, seed, silent))
            thresholds.append(tune_threshold(opened, labels.exons, measured - test, seed))
        except InputError as error:
            raise InputError(f"without {opened.axis.extent(test & measured)}, {error}") from None
    calls, rocs, scores = {}, {}, {}
    rivals: dict[str, Sequence[Decoder]] = {
        "model": [fitted.caller for fitted in fits],
        "threshold": thresholds,
    }
    for name, decoders in rivals.items():
        calls[name], curve, scores[name] = _held_out(opened, decoders, tests)
        rocs[name] = base_roc(curve.filled(scored), truth)
    if other is not None:
        calls["other"] = other & scored
    return Evaluation(
        *_tables(calls, rocs, truth, opened.step),
        rocs,
        pl.DataFrame(opened.axis.columns(calls["model"])).sort(pl.all()),
        thresholds,
        all(fitted.fit.converged for fitted in fits),
        scores["model"],
    )


def _block_folds(exons: Spans, within: Spans, measured: Spans, folds: int) -> list[Spans]:
    """Stretches with equally many exons, cut half-way between two."""
    exons = exons[exons.overlaps(measured)]
    if len(exons) < whole_number("the number of folds", folds, 2):
        raise InputError(f"{len(exons)} exon(s) with data are too few for {folds} folds")
    firsts = np.array([block.start for block in contiguous_blocks(len(exons), folds)[1:]])
    cuts = np.r_[0, (exons.end[firsts - 1] + exons.start[firsts]) // 2, within.end[-1]]
    return [within & Spans.of([cuts[fold]], [cuts[fold + 1]]) for fold in range(folds)]


def _gene_folds(
    path: File, labels: Labels, within: Spans, measured: Spans, folds: int, seed: int
) -> tuple[Spans, list[Spans]]:
    """As in the paper, nothing outside the genes is used. Genes that overlap stay together."""
    if labels.genes is None:
        raise InputError.at(path, "folds by gene need GTF, GFF3 or BED12, not plain BED")
    genes = labels.genes[labels.genes.overlaps(measured)]
    if len(genes) < whole_number("the number of folds", folds, 2):
        raise InputError.at(path, f"{len(genes)} gene(s) with data are too few for {folds} folds")
    dealt = np.random.default_rng(seed).permutation(len(genes)) % folds
    return within & genes, [within & genes[dealt == fold] for fold in range(folds)]


def _held_out(
    signal: Signal, decoders: Sequence[Decoder], tests: list[Spans]
) -> tuple[Spans, Steps, float]:
    parts = [
        decoded
        for decoder, test in zip(decoders, tests, strict=True)
        for _, decoded in decode_blocks(decoder, signal, test)
    ]
    curve = Steps.concatenate([part.curve for part in parts])
    score = sum(part.log_likelihood for part in parts)
    return Spans.union([part.calls for part in parts]), curve[np.argsort(curve.start)], score


def _tables(
    calls: dict[str, Spans], rocs: dict[str, Roc], truth: Spans, step: int
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    metrics = [
        {"calls": name, "auc": rocs[name].auc if name in rocs else None}
        | accuracy(spans, truth, border_slack=step)._asdict()
        for name, spans in calls.items()
    ]
    lengths = [
        {"calls": name} | length_statistics(spans)._asdict()
        for name, spans in (calls | {"annotation": truth}).items()
    ]
    overlaps = [
        {"first": "model", "second": name} | overlap(calls["model"], spans)._asdict()
        for name, spans in calls.items()
        if name != "model"
    ]
    first, second, third = (
        pl.DataFrame(rows).fill_nan(None) for rows in (metrics, lengths, overlaps)
    )
    return first, second, third

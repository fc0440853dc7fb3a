"""The files of `expression train`, `predict` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from genohmm import cache
from genohmm.io.bigwig import BigWigWriter
from genohmm.methods.expression.axis import STRIDE
from genohmm.methods.expression.coverage import Coverage
from genohmm.methods.expression.prediction import Prediction
from genohmm.report.folder import OutputFolder

if TYPE_CHECKING:
    from genohmm.methods.expression.evaluation import Evaluation
    from genohmm.methods.expression.training import Training

_LINES_AT_ONCE = 1 << 16
_CURVES = {".": "posterior.bw", "+": "posterior.plus.bw", "-": "posterior.minus.bw"}


def write_prediction(result: Prediction, folder: OutputFolder) -> str:
    headline = _write_calls(result, folder)
    if folder.wants_report:
        from genohmm.report.expression_page import write_calls_page

        write_calls_page(result, folder)
    return headline


def write_training(result: Training, folder: OutputFolder) -> str:
    from genohmm.io.intervals import write_bed
    from genohmm.io.tables import write_table

    headline = _write_calls(result.prediction, folder)
    write_bed(folder.path("doubted.bed"), result.doubted)
    if result.affinities is not None:
        write_table(folder.path("affinities.tsv"), result.affinities)
    folder.summary.update(doubted=result.doubted.height)
    if folder.wants_report:
        from genohmm.report.expression_page import write_calls_page

        write_calls_page(result.prediction, folder, result)
    return headline


def write_evaluation(result: Evaluation, folder: OutputFolder) -> str:
    from genohmm.io.intervals import write_bed
    from genohmm.io.tables import write_table

    tables = {"metrics": result.metrics, "lengths": result.lengths, "overlaps": result.overlaps}
    for name, table in tables.items():
        write_table(folder.path(f"{name}.tsv"), table)
    write_bed(folder.path("segments.bed"), result.segments)
    rows = {row.pop("calls"): row for row in result.metrics.to_dicts()}
    model, baseline = rows["model"], rows["threshold"]
    folder.summary.update(
        model,
        baseline=baseline | {"settings": [asdict(fold) for fold in result.thresholds]},
        compared=rows.get("other"),
        lengths=result.lengths,
        overlaps=result.overlaps,
        log_likelihood=result.log_likelihood,
        converged=result.converged,
    )
    headline = (
        f"Held-out base F1 is {model['base_f1']:.3f} and segment F1 {model['segment_f1']:.3f}; "
        f"a tuned threshold gives {baseline['base_f1']:.3f} and {baseline['segment_f1']:.3f}."
    )
    if folder.wants_report:
        from genohmm.report.expression_page import write_evaluation_page

        write_evaluation_page(result, folder, headline)
    return headline


def _write_calls(result: Prediction, folder: OutputFolder) -> str:
    signal = result.signal
    for strand in signal.axis.strands:
        with BigWigWriter(folder.path(_CURVES[strand]), signal.axis.sizes) as track:
            for part in cache.paged(result.curve):
                if part.strand == strand:
                    track.add(part.chrom, *part.values)
    with folder.path("segments.bed").open("wb") as file:
        file.writelines(_bed_text(result))
    result.model.save(folder.path("model.json"))
    folder.summary.update(
        log_likelihood=result.log_likelihood,
        converged=result.caller.settings.converged,
        segments=len(result.calls),
        expressed_bases=result.calls.bases,
    )
    if isinstance(signal, Coverage) and result.curve:
        folder.summary.update(depth_of_one_read=signal.unit, read_length=signal.read_length)
    return f"Called {len(result.calls):,} expressed segments, of {result.calls.bases:,} bases."


def _bed_text(result: Prediction) -> Iterator[bytes]:
    """Not through `write_bed`: importing polars takes longer than calling a chromosome."""
    axis = result.signal.axis
    reach = STRIDE * len(axis.strands)
    for chrom, number in cache.paged(sorted(zip(axis.sizes, count()))):
        calls = result.calls.near(number * reach, (number + 1) * reach)
        lanes, starts = np.divmod(calls.start - number * reach, STRIDE)
        columns = starts, starts + calls.lengths, np.array(axis.strands)[lanes], calls.value
        order = np.lexsort(columns[2::-1])
        for first in range(0, len(order), _LINES_AT_ONCE):
            rows = (column[order[first : first + _LINES_AT_ONCE]].tolist() for column in columns)
            yield "".join(
                f"{chrom}\t{start}\t{end}\texpressed\t{round(1000 * posterior)}\t{strand}\n"
                for start, end, strand, posterior in zip(*rows, strict=True)
            ).encode()

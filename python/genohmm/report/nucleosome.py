"""The output folders of `nucleosome call`, `train`, `predict` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from genohmm import cache
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.intervals import write_bed
from genohmm.io.tables import write_table
from genohmm.methods.nucleosome.occupancy import STATES, Occupancy, blocks
from genohmm.report.folder import OutputFolder

if TYPE_CHECKING:
    from genohmm.methods.nucleosome import Calls, Evaluation, Prediction, Trained

_DECIMALS = 5  # most of a genome may lie between 0.99 and 1
_BLOCK = 1 << 20
_SAMPLED_BASES = 100_000_000  # from here on, the report shows a sample of the lengths
_MIXED = 1.1  # R-hat


def write_calls(result: Calls, folder: OutputFolder) -> str:
    """Write the nucleosomes, the free regions, the posterior, the model and the report."""
    write_bed(folder.path("segments.bed"), result.nucleosomes)
    write_bed(folder.path("depleted.bed"), result.depleted)
    _write_posterior(folder, result.occupancy, result.sizes)
    result.model.save(folder.path("model.json"))
    total, free = result.nucleosomes.height, result.depleted.height
    positioned = int((result.nucleosomes["name"] == "positioned").sum())
    folder.summary.update(
        result.facts,
        log_likelihood=result.log_likelihood,
        converged=result.converged,
        nucleosomes=total,
        positioned=positioned,
        fuzzy=total - positioned,
        depleted_regions=free,
    )
    if folder.wants_report:
        from genohmm.report.nucleosome_page import write_calls_page

        write_calls_page(result, folder)
    return (
        f"Called {total:,} nucleosomes ({positioned:,} positioned) and {free:,} free regions "
        f"from {result.facts['kind']}."
    )


def write_trained(result: Trained, folder: OutputFolder) -> str:
    """Write the model, the regression's table if it has one, and the report."""
    _write_model(result, folder)
    if result.components:
        write_table(folder.path("components.tsv"), result.components.table(result.covariates))
    if folder.wants_report:
        from genohmm.report.nucleosome_page import write_trained_page

        write_trained_page(result, folder)
    return f"Trained on {result.probes:,} probes; `nucleosome evaluate` measures the accuracy."


def write_prediction(result: Prediction, folder: OutputFolder) -> str:
    """Write the posterior, its segments, the model and the report."""
    bases, free = sum(result.sizes.values()), 0
    sample: list[pl.DataFrame] = []
    step = 1 + 2 * (bases // _SAMPLED_BASES)  # odd, since the two states take turns

    def segments() -> Iterator[pl.DataFrame]:
        nonlocal free
        for table in result.segment_blocks():
            free += int((table["name"] == STATES[0]).sum())
            sample.append(table.gather_every(step))
            yield table

    write_bed(folder.path("segments.bed"), segments())
    _write_posterior(folder, result.occupancy, result.sizes)
    result.model.save(folder.path("model.json"))
    folder.summary.update(
        log_likelihood=result.log_likelihood, converged=True, bases=bases, depleted_regions=free
    )
    if result.draws:
        drawn = result.drawn_parameters
        write_table(folder.path("parameters.tsv"), drawn)
        folder.summary.update(converged=bool((drawn["r_hat"].fill_null(np.inf) < _MIXED).all()))
    if folder.wants_report:
        from genohmm.report.nucleosome_page import write_prediction_page

        write_prediction_page(result, folder, pl.concat(sample))
    return f"Predicted occupancy on {bases:,} bases, with {free:,} free regions."


def write_evaluation(result: Evaluation, folder: OutputFolder) -> str:
    """Write the metrics, the held-out predictions, the model and the report."""
    write_bed(folder.path("segments.bed"), result.segments)
    _write_posterior(folder, result.occupancy, result.sizes)
    _write_model(result.trained, folder)
    write_table(folder.path("metrics.tsv"), result.metrics)
    write_table(folder.path("agreement.tsv"), result.agreement)
    write_table(folder.path("components.tsv"), result.components.table(result.trained.covariates))
    ours, baseline = result.metrics.head(2).to_dicts()
    folder.summary.update(
        {name: value for name, value in ours.items() if name not in ("level", "n")},
        baseline_auc=baseline["auc"],
        scored_probes=ours["n"],
        metrics=result.metrics,
        agreement=result.agreement,
    )
    if folder.wants_report:
        from genohmm.report.nucleosome_page import write_evaluation_page

        write_evaluation_page(result, folder)
    return (
        f"AUC {ours['auc']:.3f} on {ours['n']:,} held-out probes; "
        f"plain logistic regression reaches {baseline['auc']:.3f}."
    )


def _write_model(result: Trained, folder: OutputFolder) -> None:
    result.model.save(folder.path("model.json"))
    folder.summary.update(
        log_likelihood=result.log_likelihood, converged=True, training_probes=result.probes
    )
    if result.components:
        folder.summary.update(variance_explained=result.components.explained.sum())


def _write_posterior(
    folder: OutputFolder, occupancy: Mapping[str, Occupancy], sizes: Mapping[str, int]
) -> None:
    with BigWigWriter(folder.path("posterior.bw"), sizes) as track:
        for chrom, (start, step, values) in occupancy.items():
            for block, _ in cache.paged(blocks(len(values), _BLOCK)):
                rounded = values[block].round(_DECIMALS)
                track.add_bins(chrom, rounded, start=start + step * block.start, step=step)

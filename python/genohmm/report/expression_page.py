"""The reports of `expression train`, `predict` and `evaluate`."""

import polars as pl

from genohmm.methods.expression.evaluation import Evaluation
from genohmm.methods.expression.prediction import Prediction
from genohmm.methods.expression.topologies import shadow_topology
from genohmm.methods.expression.training import Training
from genohmm.report import expression_figures as figures
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page
from genohmm.report.style import WIDTH
from genohmm.report.topology import draw_topology

_DOUBTS_SHOWN = 15


def write_calls_page(
    result: Prediction, folder: OutputFolder, training: Training | None = None
) -> None:
    exons, lengths = training.exons if training else None, result.calls.lengths
    sections = [
        Section(
            "Loci",
            "The stretches with the most calls: the signal, the posterior probability of "
            "expression, and the calls" + (" above the annotated exons." if training else "."),
            [figures.locus_figure(result, locus, exons) for locus in result.loci],
        ),
        Section(
            "Call density",
            "The share of bases called along the chromosomes that have most calls.",
            [figures.density_figure(result, exons)] if len(lengths) else [],
        ),
        Section(
            "Scores by class",
            "The training sites in each score bin, by their annotation. Exons of genes that are "
            "not expressed make the two overlap.",
            [figures.scores_figure(result.caller.settings)],
        ),
        _model_section(result, training),
    ]
    if training:
        sections += _training_sections(training)
    facts = {"Segments": len(lengths), "Expressed bases": result.calls.bases}
    if len(lengths):
        facts["Mean length"] = round(lengths.mean())
    caveat = (
        " These are the training data; the evaluate command measures accuracy." if training else ""
    )
    write_page(
        folder,
        title="Expressed segments",
        lead=f"Called in {result.signal.path.name}.{caveat}",
        facts=facts | {"Method": result.caller.settings.method},
        sections=[section for section in sections if section.items],
        alerts=[] if len(lengths) else ["Nothing was called expressed."],
    )


def _model_section(result: Prediction, training: Training | None) -> Section:
    settings, is_paper = result.caller.settings, result.caller.settings.method == "paper"
    text = "Red states are expressed and blue ones are not; numbers are transition probabilities."
    drawings = [draw_topology(result.model, width=WIDTH * (0.7 if is_paper else 0.4))]
    if settings.network:
        text += (
            " The states emit the log-odds of a network that looks at the coverage around each bin."
            f" A call passes a posterior of {settings.threshold:g} throughout, and "
            f"{settings.least_peak:g} somewhere."
        )
    elif training and training.doubted.height:
        text += (
            " The second drawing adds the shadow model of retraining. Its pale states borrow an"
            " emission from the other class, and add nothing to its estimate."
        )
        drawings.append(draw_topology(shadow_topology(borders=is_paper)))
    return Section("Topology", text, drawings)


def _training_sections(training: Training) -> list[Section]:
    doubted = training.doubted.with_columns(bases=pl.col("end") - pl.col("start"))
    kinds = doubted.group_by("name").agg(stretches=pl.len(), bases=pl.col("bases").sum())
    longest = doubted.sort("bases", descending=True, maintain_order=True).head(_DOUBTS_SHOWN)
    judge = "model" if training.prediction.caller.network else "shadow model"
    return [
        Section(
            "Doubted labels",
            f"Exons that the {judge} took for silent, and expression that it found outside them: "
            "totals, and the longest. doubted.bed lists all.",
            [kinds.sort("name"), longest] if doubted.height else [],
        ),
        Section(
            "Probe affinities",
            "What each base adds to a probe's log2 intensity, by its place in the probe.",
            [] if training.affinities is None else [figures.affinity_figure(training.affinities)],
        ),
    ]


def write_evaluation_page(result: Evaluation, folder: OutputFolder, headline: str) -> None:
    model = result.metrics.row(0, named=True)
    by_measure = result.metrics.transpose(
        include_header=True, header_name="measure", column_names="calls"
    ).with_columns(pl.col("measure").str.replace("_", " "))
    write_page(
        folder,
        title="Accuracy of expressed segments",
        lead=headline,
        facts={"Base F1": model["base_f1"], "Segment F1": model["segment_f1"], "AUC": model["auc"]},
        sections=[
            Section(
                "Against the annotation",
                "Sensitivity is the share of annotated bases, exons or borders that were found. It "
                "cannot reach 1 unless every gene is expressed. Novel calls overlap no exon.",
                [by_measure, figures.roc_figure(result.rocs)],
            ),
            Section("Lengths", "Of the held-out calls and the collapsed exons.", [result.lengths]),
            Section(
                "Overlap of call sets",
                "The share of each set's segments and bases that the other set overlaps.",
                [result.overlaps],
            ),
        ],
    )

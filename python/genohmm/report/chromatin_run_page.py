"""The report of `chromatin run`, in the order of a biologist's questions."""

import polars as pl

from genohmm.io.chromosomes import some
from genohmm.methods.chromatin import quality
from genohmm.methods.chromatin.vocabulary import UNNAMED
from genohmm.methods.chromatin.workflow import ChromatinRun
from genohmm.report.binarization_page import record_table
from genohmm.report.chromatin_names_page import BY_RULE
from genohmm.report.chromatin_page import alerts_of, model_sections, state_table
from genohmm.report.enrichment_page import neighbourhood_figure, overlap_figure
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page

# Assembly gaps alone leave more of a genome than this.
_WHOLE_GENOME = 0.8


def write_report(result: ChromatinRun, folder: OutputFolder) -> None:
    """Write report.html."""
    states, verdicts = result.segmentation, result.quality["verdict"]
    sections = [_marks(result), _states(result), *_genes(result), _doubt(result)]
    sections += model_sections(states)
    if result.binned.tallies:
        text = "Each record is counted, or left out for one reason. Pairs count by first mate."
        sections.append(Section("Reads", text, [record_table(result.binned)]))
    write_page(
        folder,
        title=f"Chromatin states of {some(states.data.cells)}",
        lead=f"{states.model.n_states} states from {some(states.data.marks)}, in bins of "
        f"{states.bin_size:,} bp. To browse them, open igv_session.xml as a session in IGV.",
        facts={
            "Samples": len(states.data.cells),
            "Good marks": f"{(verdicts == 'good').sum()} of {(verdicts != 'control').sum()}",
            "States": states.model.n_states,
            "Segments": sum(len(part.states) for part in states.chromosomes),
            **_gene_facts(result),
        },
        alerts=_alerts(result),
        sections=sections,
    )


def _alerts(result: ChromatinRun) -> list[str]:
    alerts = quality.complaints(result.quality) + alerts_of(result.segmentation)
    if unnamed := [name for name in result.states["name"] if name.startswith(UNNAMED)]:
        alerts.append(f"The rules cannot name every state; see the reason for {some(unnamed)}.")
    if result.sequenced_share < _WHOLE_GENOME:
        alerts.append(
            f"Reads cover only {result.sequenced_share:.1%} of their chromosomes. The rest is "
            "segmented too, but stays out of learning, depths and enrichments."
        )
    return alerts


def _gene_facts(result: ChromatinRun) -> dict[str, str]:
    if result.enrichment is None:
        return {}
    best = {row["feature"]: row for row in result.enrichment.most_enriched().to_dicts()}
    return {
        fact: f"{best[feature]['state']}, {best[feature]['fold']:.1f}-fold"
        for fact, feature in {"At gene starts": "TSS", "In genes": "gene"}.items()
        if feature in best
    }


def _marks(result: ChromatinRun) -> Section:
    table = result.quality.select(
        pl.col("sample", "mark", "verdict", "reads").name.map(str.capitalize),
        pl.col("reads_per_kb").alias("Reads a kb"),
        pl.col("percent_of_bins").alias("Enriched bins %"),
        pl.col("percent_of_reads").alias("Reads in them %"),
    )
    text = (
        f"A mark is shallow with under {quality.LEAST_READS_PER_KB:g} read a kb, or when another "
        f"sample has {quality.SHALLOWER_FOLD} times as many. It has failed with under "
        f"{quality.LEAST_PERCENT_ENRICHED:g}% of its reads in enriched bins."
    )
    return Section("Did the marks work?", text, [table])


def _states(result: ChromatinRun) -> Section:
    table = result.states.select(
        "colour",
        pl.col("name").alias("State"),
        pl.Series("Sequenced genome %", 100 * result.shares),
        pl.col("reason").alias("Why this name"),
    )
    text = f"{BY_RULE} Percentages in a reason say how many of the state's bins have the mark."
    return Section("Which states are there?", text, [table])


def _genes(result: ChromatinRun) -> list[Section]:
    if (enrichment := result.enrichment) is None:
        return []
    figures = [overlap_figure(enrichment)]
    if "TSS" in enrichment.neighbourhood["anchors"]:
        figures.append(neighbourhood_figure(enrichment, "TSS"))
    text = (
        "A fold is a state's share of a feature, over its share of the sequenced genome. Promoter "
        "states should peak at transcription starts (TSS), and transcribed states in genes."
    )
    return [Section("Where are they among genes?", text, figures)]


def _doubt(result: ChromatinRun) -> Section:
    table = state_table(result.segmentation).drop(
        "Typical marks", "Genome %", "Recurrence", strict=False
    )
    text = "The mean posterior says how sure a state's bins are."
    if recurrence := result.segmentation.model.metadata.get("recurrence"):
        table = table.with_columns(Recurrence=pl.Series(recurrence))
        text += (
            " Recurrence, from 0 to 1, is how well it comes back in fits to each half of the data."
        )
    if result.borders is not None:
        sides = result.borders.unpivot(
            ["before", "after"], index=["low", "high", "support"], value_name="State"
        )
        borders = sides.group_by(pl.col("State").cast(pl.String)).agg(
            pl.col("support").mean().alias("Border support"),
            (pl.col("high") - pl.col("low")).median().cast(pl.Int64).alias("90% interval (bp)"),
        )
        table = table.join(borders, "State", "left", maintain_order="left")
        text += (
            " A border's support is the share of sampled paths that have it, and its interval is "
            "where they put it; the table has each state's mean support and median width."
        )
    return Section("How sure are they?", text, [table])

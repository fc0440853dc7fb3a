"""The report of `chromatin binarize`."""

import polars as pl
from matplotlib.figure import Figure

from genohmm.methods.chromatin.binarization import Binarization
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page
from genohmm.report.style import WIDTH, styled

_MAX_BARS = 60


def write_report(result: Binarization, folder: OutputFolder) -> None:
    """Write report.html."""
    marks = result.marks.select(
        "sample",
        "mark",
        "kind",
        "control",
        "reads",
        "blacklisted",
        pl.col("present").alias("bins present"),
        (100 * pl.col("present") / (pl.col("present") + pl.col("absent"))).alias("% of bins"),
        (100 * pl.col("in_present_bins") / pl.col("reads")).alias("% of reads in them"),
    ).fill_nan(None)
    sections = [
        Section(
            "Marks",
            "How much of the genome each mark covers. A mark that was well enriched has many of "
            "its reads in few bins.",
            [coverage_figure(marks.head(_MAX_BARS)), marks],
        )
    ]
    if result.tallies:
        text = "Each record is counted, or left out for one reason. Pairs count by first mate."
        sections.append(Section("Records", text, [record_table(result)]))
    idle = marks.filter(pl.col("bins present") == 0).select("sample", "mark").rows()
    write_page(
        folder,
        title="Binarised marks",
        lead="Each mark is called present or absent in each bin of each sample.",
        facts={
            "Samples": marks["sample"].n_unique(),
            "Marks": marks["mark"].n_unique(),
            "Chromosomes": len({table.chromosome for table in result.tables}),
            "Bin size (bp)": result.bin_size,
        },
        sections=sections,
        alerts=[
            *(f"{mark} of {sample} is present in no bin." for sample, mark in idle),
            *(f"{s} has no data for {', '.join(m)}." for s, m in result.missing_marks().items()),
        ],
    )


def record_table(result: Binarization) -> pl.DataFrame:
    """A row for each file, and a column for each thing that became of any record."""
    rows = [{"file": t.path.name, "counted": t.counted} | t.left_out for t in result.tallies]
    table = pl.DataFrame(rows, infer_schema_length=None).fill_null(0)
    return table.rename(lambda name: name.replace("_", " "))


@styled
def coverage_figure(marks: pl.DataFrame) -> Figure:
    """Bars of the share of bins, and of reads, where each mark is present."""
    figure = Figure(figsize=(WIDTH, 0.9 + 0.25 * marks.height))
    panels = figure.subplots(1, 2, sharey=True)
    names = [f"{sample} {mark}"[-40:] for sample, mark in marks.select("sample", "mark").rows()]
    for axes, column in zip(panels, ["% of bins", "% of reads in them"], strict=True):
        axes.barh(range(marks.height), marks[column].fill_null(0), tick_label=names)
        axes.set_xlabel(column)
    panels[0].invert_yaxis()
    return figure

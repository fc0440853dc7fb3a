"""The output folder of `chromatin enrich`."""

from genohmm.io.tables import write_table
from genohmm.methods.chromatin.enrichment import Enrichment
from genohmm.report.folder import OutputFolder


def write_enrichment(result: Enrichment, folder: OutputFolder) -> str:
    """Write overlap.tsv and neighbourhood.tsv, those that have rows."""
    for name, table in {"overlap": result.overlap, "neighbourhood": result.neighbourhood}.items():
        if table.height:
            write_table(folder.path(f"{name}.tsv"), table)
    folder.summary.update(states=result.states, most_enriched=result.most_enriched())
    if folder.wants_report:
        from genohmm.report.enrichment_page import write_report

        write_report(result, folder)
    features, anchors = result.overlap["feature"], result.neighbourhood["anchors"]
    return (
        f"Compared {result.states.height} states with {features.n_unique()} set(s) of features "
        f"and {anchors.n_unique()} of anchors."
    )

"""The report of `chromatin name`."""

from matplotlib.figure import Figure

from genohmm.io.chromhmm_model import Emissions
from genohmm.methods.chromatin.naming import NamedStates
from genohmm.report.folder import OutputFolder
from genohmm.report.heat_map import draw_heat_map
from genohmm.report.page import Section, write_page
from genohmm.report.style import WIDTH, styled

BY_RULE = (
    "The names come from rules, not from curation. To change a name or a colour, edit states.tsv "
    "and give it back with --names."
)


def write_report(result: NamedStates, folder: OutputFolder) -> None:
    """Write report.html."""
    emissions = Emissions.of(result.model)
    table = result.states.select("colour", "state", "name", "reason")
    write_page(
        folder,
        title="Names of chromatin states",
        lead=BY_RULE,
        facts={"States": table.height, "Marks": len(emissions.marks)},
        sections=[
            Section("Names", "Percentages say how many of a state's bins have a mark.", [table]),
            Section("Marks", "Each mark's probability in each state.", [_marks_figure(emissions)]),
        ],
    )


@styled
def _marks_figure(emissions: Emissions) -> Figure:
    figure = Figure(figsize=(WIDTH, min(1.5 + 0.27 * len(emissions.states), 12)))
    draw_heat_map(figure.subplots(), emissions.probs, emissions.states, emissions.marks)
    return figure

"""The output folder of `chromatin name`."""

from genohmm.io.state_table import STATE_TABLE
from genohmm.io.tables import write_table
from genohmm.methods.chromatin.naming import NamedStates
from genohmm.methods.chromatin.workflow import MODEL
from genohmm.report.folder import OutputFolder


def write_names(result: NamedStates, folder: OutputFolder) -> str:
    """Write states.tsv, and return its names and reasons."""
    write_table(folder.path(STATE_TABLE), result.states)
    # Edited names fit only this model, so it stays beside them.
    if not folder.is_input(MODEL):
        result.model.save(folder.path(MODEL))
    folder.companions[STATE_TABLE] = MODEL
    folder.summary.update(states=result.states)
    if folder.wants_report:
        from genohmm.report.chromatin_names_page import write_report

        write_report(result, folder)
    rows = result.states.select("state", "name", "reason").rows()
    return "\n".join(f"{state:>3}  {name:<10} {reason}" for state, name, reason in rows)

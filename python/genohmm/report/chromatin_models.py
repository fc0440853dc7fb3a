"""The output folders of `chromatin select` and `chromatin compare`."""

from genohmm.io.tables import write_table
from genohmm.methods.chromatin.comparison import Comparison
from genohmm.methods.chromatin.selection import Selection
from genohmm.report.chromatin import write_state_files, write_text_model
from genohmm.report.folder import OutputFolder


def write_selection(result: Selection, folder: OutputFolder) -> str:
    """Write every model, their scores, and all that `chromatin learn` writes for the best."""
    write_state_files(result.best, folder, posteriors=False)
    for states, fit in result.fits.items():
        fit.model.save(folder.path("models", f"model_{states}.json"))
        write_text_model(folder, fit.model, (fit.log_likelihood, len(fit.history) - 1), "models")
    scores = result.table()
    write_table(folder.path("scores.tsv"), scores)
    folder.summary.update(models=scores)
    if folder.wants_report:
        from genohmm.report.chromatin_models_page import write_selection_report

        write_selection_report(result, folder)
    best = result.best.fit
    return (
        f"Of {len(result.fits)} model(s), that of {best.model.n_states} states has the lowest BIC, "
        f"{best.bic:,.0f}; log-likelihood {best.log_likelihood:,.1f}"
    )


def write_comparison(result: Comparison, folder: OutputFolder) -> str:
    """Write matches.tsv, the summary and the report."""
    write_table(folder.path("matches.tsv"), result.table())
    best = result.best_correlations()
    folder.summary["models"] = [
        {"model": match.name, "marks": match.marks, "least_correlation": least}
        for match, least in zip(result.matches, best.min(axis=0), strict=True)
    ]
    if folder.wants_report:
        from genohmm.report.chromatin_models_page import write_comparison_report

        write_comparison_report(result, folder)
    return (
        f"{len(best)} states matched in {len(result.matches)} model(s); "
        f"their nearest states correlate at {best.min():.2f} to {best.max():.2f}"
    )

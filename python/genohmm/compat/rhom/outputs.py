"""The `.trace`, `.rhom` and `.select` files, without the comments that the manual adds to them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from genohmm.compat.rhom.settings import LETTERS, Settings
from genohmm.fit.em import Fit
from genohmm.io.sequences import Record
from genohmm.model.checks import Floats
from genohmm.model.hmm import HMM


def trace(
    settings: Settings,
    listing: Path,
    files: Sequence[Path],
    first: HMM,
    fit: Fit[HMM],
    records: int,
) -> str:
    lines = [
        f"hidden state number (nstate): {settings.nstate}",
        f"observation modality number (nmodal): {LETTERS}",
        f"maximal iteration number (niter): {settings.niter} (working on A,G,C,T)",
        f"Markov model order: M1-M{settings.order}",
        "Algorithm: EM",
        f"sequence list file: {listing}",
        f"number of sequences: {records}",
        f"total sequence length: {fit.positions} sequence files:",
        *(f"    {file}" for file in files),
        "",
        *(f"{name}: {_row(values)}\n" for name, values in _tables(first).items()),
    ]
    for iteration, score in enumerate(fit.history[: max(fit.passes, 1)], 1):
        lines.append(f"iteration: {iteration} loglikelihood: {score:.4f}")
        if iteration > 1:
            lines.append(f"diff: {score - fit.history[iteration - 2]:g}")
    stopping = _stopping(settings, fit)
    lines += [
        "",
        *(f"{name}: {_row(values)}\n" for name, values in _tables(fit.model).items()),
        f"Iteration number: {fit.passes} epsilon and loglikelihood diff: {stopping}",
    ]
    return "\n".join([*lines, ""])


def likelihoods(trials: Sequence[Fit[HMM]], best: int) -> str:
    lines = (f"{i} loglikelihood {trial.log_likelihood:.4f}\n" for i, trial in enumerate(trials))
    return "".join(lines) + f"\nBest start point used: {best}\n"


def models(settings: Settings, trials: Sequence[Fit[HMM]]) -> str:
    parts = [
        f"pis_sel: {settings.pis_sel:g} niter_sel: {settings.niter_sel} nb_sel: {len(trials)}\n"
    ]
    for index, trial in enumerate(trials):
        parts.append(f"{'+' * 32}\nmodel {index}\n")
        parts += [f"{name}:\n{_rows(values)}" for name, values in _tables(trial.model).items()]
    return "\n".join(parts)


def write_rhom(path: Path, settings: Settings, record: Record, fit: Fit[HMM]) -> None:
    # The zeros are the alphabet, the algorithm, the self-complementary states and the kind of file.
    head = (
        f"{record.name}  #  {len(record.symbols)}\n"
        f"0 {LETTERS} {settings.order} {settings.nstate} 0 0 {fit.passes}\n0\n\n"
    )
    tail = ["", *map(_rows, _tables(fit.model).values()), _stopping(settings, fit) + "\n"]
    with path.open("wb") as file:
        file.write(head.encode())
        file.flush()
        pl.DataFrame(fit.model.posterior(record.symbols), orient="row").write_csv(
            file, separator=" ", include_header=False, float_scientific=True, float_precision=5
        )
        file.write("\n".join(tail).encode())


def _tables(model: HMM) -> dict[str, Floats]:
    """Each as rows; order 0 has no first word."""
    tables = {
        "pis": model.transitions,
        "mus": model.start[None],
        "pio": model.emission.probs.reshape(model.n_states, -1),
    }
    return tables | ({"muo": model.emission.initial} if model.emission.order else {})


def _row(values: Floats) -> str:
    return " ".join(f"{value:g}" for value in values.flat)


def _rows(values: Floats) -> str:
    return "".join(f"{_row(row)}\n" for row in values)


def _stopping(settings: Settings, fit: Fit[HMM]) -> str:
    return f"{settings.eps:g} {np.diff(fit.history[-2:]).sum():g}"

"""Chromatin states learned from binarised marks alone."""

import os
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import genohmm as gh
from genohmm.errors import FitWarning
from genohmm.io.binary import BinaryMarks
from genohmm.methods.chromatin.inputs import MarkSource, placed_marks, warn_of_unseen_marks
from genohmm.methods.chromatin.segmentation import Segmentation, decode
from genohmm.methods.chromatin.state_count import MOST_STATES, Halves, StateChoice
from genohmm.model.checks import Floats
from genohmm.model.data import Sequences
from genohmm.progress import Progress, silent

# Too small to move a fit, but it keeps every probability above zero, so that the model can be
# applied to a cell type that shows something new.
PSEUDO_COUNT = 1e-3
TOLERANCE_A_BIN = 1e-7


@dataclass(frozen=True)
class LearnedStates(Segmentation):
    """A segmentation, and the fit that gave its model."""

    fit: "gh.Fit[gh.HMM]"
    choice: StateChoice | None = None
    """Why there are so many states, if their number was left open."""
    recurrence: Floats | None = None
    """(K,): from 0 to 1, how well each state comes back in fits to two halves of the data."""


def learn(
    binary_dir: MarkSource,
    *,
    states: int | Literal["auto"],
    bin_size: int | None = None,
    chrom_sizes: str | os.PathLike[str] | None = None,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> LearnedStates:
    """Fit one model of independent marks to all cell types, and segment each of them with it.

    Args:
        binary_dir: A folder of ChromHMM's binary files, or one such file.
        states: How many states the model has, or "auto" for as many as the data support.
        bin_size: In bases. By default what the data record, else 200.
        chrom_sizes: A file of chromosome lengths, to check the bins and cut the last segments.
        starts, max_iter: As in `genohmm.learn`, whose defaults apply.
        tol: Stop when a round gains less than this, in nats; by default 1e-7 a bin.
    """
    data, bin_size = placed_marks(binary_dir, bin_size, chrom_sizes)
    warn_of_unseen_marks(data)
    effort: dict[str, Any] = {"starts": starts, "max_iter": max_iter, "tol": tol}
    if tol is None:
        effort["tol"] = max(TOLERANCE_A_BIN * sum(map(len, data.sequences)), 1e-3)
    effort = {name: value for name, value in effort.items() if value is not None}
    prior = gh.Prior(PSEUDO_COUNT, PSEUDO_COUNT, PSEUDO_COUNT)

    def learning(done: float, best: float) -> None:
        progress(f"Learning (log-likelihood {best:,.0f})", done)

    choice = recurrence = None
    if states == "auto":
        blank = gh.Bernoulli.blank(Sequences.of(data.sequences))
        bins = blank.prepare(data.sequences)
        sizes = range(1, MOST_STATES + 1)
        halves = Halves(blank, bins, sizes, seed, progress, starts=effort.pop("starts", None))
        choice = halves.choice()
        fit = halves.fit_all(bins, choice.states, prior, learning, **effort)
        recurrence = halves.recurrence(fit.model)
    else:
        fit = gh.learn(
            data.sequences, states, gh.Bernoulli, seed, prior=prior, progress=learning, **effort
        )
    if not fit.converged:
        message = "the fit stopped before it converged; a higher --max-iter lets it go on"
        warnings.warn(message, FitWarning, stacklevel=2)
    model = named_model(fit, data, bin_size)
    segmentation = decode(model, data, progress)
    return LearnedStates(**vars(segmentation), fit=fit, choice=choice, recurrence=recurrence)


def named_model(fit: "gh.Fit[gh.HMM]", data: BinaryMarks, bin_size: int) -> "gh.HMM":
    """The fit's model, with all that it needs to be saved and applied to new data."""
    return fit.model.replace(
        names=[f"E{state + 1}" for state in range(fit.model.n_states)],
        metadata={"marks": list(data.marks), "bin_size": bin_size},
    )

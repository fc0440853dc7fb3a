"""Chromatin states learned from binarised marks alone."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np

import genohmm as gh
from genohmm.errors import FitWarning
from genohmm.fit.objective import M
from genohmm.fit.prior import refit
from genohmm.io.binary import BinaryMarks
from genohmm.io.frames import takes_tables
from genohmm.methods.chromatin.anchoring import Known, anchor, read_known, with_anchored_names
from genohmm.methods.chromatin.inputs import MarkSource, placed_marks, warn_of_unseen_marks
from genohmm.methods.chromatin.lengths import fit_lengths
from genohmm.methods.chromatin.segmentation import Segmentation, decode
from genohmm.methods.chromatin.state_count import MOST_STATES, Halves, StateChoice
from genohmm.model.base import Model
from genohmm.model.checks import Floats, one_of
from genohmm.model.data import Sequences
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.progress import Progress, silent

# Too small to move a fit, but it keeps every probability above zero, so that the model can be
# applied to a cell type that shows something new.
PSEUDO_COUNT = 1e-3
TOLERANCE_A_BIN = 1e-7


@dataclass(frozen=True, repr=False)
class LearnedStates(Segmentation):
    """A segmentation, and the fit that gave its model."""

    fit: "gh.Fit[Any]"
    choice: StateChoice | None = None
    """Why there are so many states, if their number was left open."""
    recurrence: Floats | None = None
    """(K,): from 0 to 1, how well each state comes back in fits to two halves of the data."""


@takes_tables
def learn(
    binary_dir: MarkSource,
    *,
    states: int | Literal["auto"],
    emission: Literal["binary", "counts"] = "binary",
    durations: bool = False,
    known: str | os.PathLike[str] | Known | None = None,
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
        emission: Model the calls, or the counts that `binarize(counts=True)` kept.
        durations: Fit a distribution of lengths to each state, which gives an `HSMM`.
        known: A BED file of regions whose fourth column names their state.
        bin_size: In bases. By default what the data record, else 200.
        chrom_sizes: A file of chromosome lengths, to check the bins and cut the last segments.
        starts, max_iter: As in `genohmm.learn`, whose defaults apply.
        tol: Stop when a round gains less than this, in nats; by default 1e-7 a bin.
    """
    counts = one_of("emission", emission, ("binary", "counts")) == "counts"
    family: type[Emission] = ExposedCounts if counts else gh.Bernoulli
    data, bin_size = placed_marks(binary_dir, bin_size, chrom_sizes, counts=counts)
    warn_of_unseen_marks(data)
    if isinstance(known, str | os.PathLike):
        known = read_known(known, data, bin_size)
    effort: dict[str, Any] = {"starts": starts, "max_iter": max_iter, "tol": tol}
    if tol is None:
        effort["tol"] = max(TOLERANCE_A_BIN * sum(map(len, data.sequences)), 1e-3)
    effort = {name: value for name, value in effort.items() if value is not None}
    prior = gh.Prior(PSEUDO_COUNT, PSEUDO_COUNT, PSEUDO_COUNT)

    def learning(done: float, best: float) -> None:
        progress(f"Learning (log-likelihood {best:,.0f})", done)

    fit: gh.Fit[Any]
    choice = halves = None
    if states == "auto":
        blank = family.blank(Sequences.of(data.sequences))
        bins = blank.prepare(data.sequences)
        sizes = range(1, MOST_STATES + 1)
        halves = Halves(blank, bins, sizes, seed, progress, starts=effort.pop("starts", None))
        choice = halves.choice()
        least = min(len(known.names) + 1, MOST_STATES) if known else 1
        fit = halves.fit_all(bins, max(choice.states, least), prior, learning, **effort)
    else:
        fit = gh.learn(
            data.sequences, states, family, seed, prior=prior, progress=learning, **effort
        )
    anchored: dict[int, str] = {}
    if known:
        effort.pop("starts", None)
        fit, anchored = anchor(fit, data.sequences, known, prior=prior, progress=learning, **effort)
    if durations:
        bins = fit.model.prepare(data.sequences)
        fit = fit_lengths(fit.model, bins, prior, seed, learning, max_iter, tol)
    recurrence = halves.recurrence(fit.model) if halves else None
    if not fit.converged:
        message = "the fit stopped before it converged; chromatin learn --max-iter lets it go on"
        warnings.warn(message, FitWarning, stacklevel=2)
    model = named_model(cast("gh.Fit[Model]", fit), data, bin_size)
    if anchored:
        model = with_anchored_names(model, anchored)
    segmentation = decode(model, data, progress)
    if counts:
        segmentation = _with_mark_probabilities(segmentation)
    return LearnedStates(**vars(segmentation), fit=fit, choice=choice, recurrence=recurrence)


def _with_mark_probabilities(result: Segmentation) -> Segmentation:
    """How often each state's bins are called, so that a model of counts can be named and shown."""
    model = result.model
    calls = gh.Bernoulli(np.zeros((model.n_states, len(result.data.marks))))
    evidence = [
        (
            calls.prepare(part.source.bins),
            part.bin_states(result.bin_size).astype(np.int32),
            list(range(model.n_states)),
        )
        for part in result.chromosomes
    ]
    probs = refit(calls, calls.native.tally(evidence)).parameters["probs"]
    metadata = {**model.metadata, "mark_probabilities": probs.tolist()}
    return replace(result, model=model.replace(metadata=metadata))


def named_model(fit: "gh.Fit[M]", data: BinaryMarks, bin_size: int) -> M:
    """The fit's model, with all that it needs to be saved and applied to new data."""
    return fit.model.replace(
        names=[f"E{state + 1}" for state in range(fit.model.n_states)],
        metadata={"marks": list(data.marks), "bin_size": bin_size},
    )

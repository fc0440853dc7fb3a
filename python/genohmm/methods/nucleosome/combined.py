"""The default method: the windows' score and a chain's occupancy, weighed against each other."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from genohmm import cache
from genohmm.io.sequences import MISSING
from genohmm.methods.nucleosome.chains import (
    DYAD_STEP,
    MARGIN,
    chain_of_distances,
    covered,
    dyad_evidence,
    two_state_chain,
)
from genohmm.methods.nucleosome.maps import COVERED, MAX_GAP, UNKNOWN, NucleosomeMap
from genohmm.methods.nucleosome.occupancy import Occupancy
from genohmm.methods.nucleosome.profile import DyadProfile, fit_profiles
from genohmm.methods.nucleosome.stretches import PROBE_STEP, Stretch
from genohmm.methods.nucleosome.windows import BIN, WindowScore, at_probes, fit_windows
from genohmm.model.checks import Floats
from genohmm.model.durations import NegativeBinomialDuration
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hsmm import HSMM
from genohmm.progress import Progress
from genohmm.signal.regression import fit_logistic, sigmoid

_FOLDS = 4
_LEAST_DYADS = 100
_BLOCK = 1_000_000  # bases
_TRAINING_MARGIN = 2_000
_PHASES = (4, 1)  # of the lengths of free and of covered runs


class Combination(msgspec.Struct, frozen=True, tag="combined", tag_field="method"):
    """With a profile the chain is one of dyads; without, two states read the windows' score."""

    windows: WindowScore
    profile: DyadProfile | None
    evidence: float  # the log-odds ratio that a unit of score gives a bin of the two states
    weights: tuple[float, float]  # of the score and the chain's occupancy, in the final log-odds
    intercept: float

    def fits(self, covariates: int) -> bool:
        return self.windows.fits(covariates) and (self.profile is None or self.profile.fits())

    def predict(self, chain: HSMM, stretch: Stretch, progress: Progress) -> tuple[Occupancy, float]:
        """Also gives the chain's log-likelihood, relative to a sequence that says nothing."""
        values, log_likelihood = cache.Spool(), 0.0
        for block in cache.paged(stretch.pieces(_BLOCK)):
            progress(f"Predicting {stretch.chrom}", (block.start - stretch.start) / len(stretch))
            terms, evidence = self.terms(chain, block, MARGIN)
            own = sigmoid(terms @ self.weights + self.intercept)
            symbols = block.symbols(after=-len(block) % BIN).reshape(-1, BIN)
            own[(symbols == MISSING).all(axis=1)] = np.nan
            values.append(own.astype(np.float32))
            log_likelihood += chain.log_likelihood(evidence)
        return Occupancy(stretch.start, BIN, cache.keep(values.array())), log_likelihood

    def terms(self, chain: HSMM, stretch: Stretch, margin: int) -> tuple[Floats, Floats]:
        """(bins, 2): the score and the chain's occupancy. Also what the chain observed."""
        wide = stretch.between(stretch.start - margin, stretch.end + margin)
        first = (stretch.start - wide.start) // BIN
        own = slice(first, first + -(-len(stretch) // BIN))
        scores = self.windows.scores(wide)
        if self.profile is None:
            evidence = np.outer(scores, [0, self.evidence])
            occupancy = chain.posterior(evidence, states=[COVERED])[:, 0]
        else:
            ratios = np.exp(self.profile.scores(wide).clip(-50, 50))
            ratios = np.pad(ratios, (0, -len(wide) % BIN), mode="edge").reshape(-1, DYAD_STEP)
            evidence = dyad_evidence(np.log(ratios @ np.full(DYAD_STEP, 1 / DYAD_STEP, np.float32)))
            fine = covered(chain.posterior(evidence, states=[0])[:, 0])
            occupancy = (fine[::2] + fine[1::2]) / 2
        observed = evidence.reshape(len(scores), -1)[own].reshape(-1, chain.n_states)
        return np.column_stack([scores[own], occupancy[own]]), observed


def fit_combination(
    pieces: Sequence[Stretch], truth: NucleosomeMap, seed: int, progress: Progress
) -> tuple[HSMM, Combination, float]:
    """The chain, the rest of the model, and the log-likelihood of the probes' labels.

    The parts are weighed by how they do on pieces that they were not fitted to.
    """
    folds = [pieces[first::_FOLDS] for first in range(min(_FOLDS, len(pieces)))]
    progress("Training", 0)
    windows = fit_windows(folds, truth)
    progress("Training", 0.4)

    def examples(values_of: Callable[[int, Stretch], Floats]) -> tuple[Floats, np.ndarray]:
        values, labels = [], []
        for index, fold in enumerate(folds):
            for piece in fold:
                values.append(at_probes(piece, values_of(index, piece)))
                labels.append(truth.probe_labels(piece)[: len(values[-1])])
        known = np.concatenate(labels) != UNKNOWN
        return np.concatenate(values)[known], np.concatenate(labels)[known] == COVERED

    dyads = [truth.dyads(piece) for piece in pieces]
    profiles: Sequence[DyadProfile | None]
    if sum(map(len, dyads)) >= _LEAST_DYADS:
        distances = np.concatenate([np.diff(own) for own in dyads])
        chain, evidence = chain_of_distances(distances[distances < MAX_GAP]), 0.0
        profiles = fit_profiles(folds, truth, seed)
    else:
        durations = [
            NegativeBinomialDuration(phases, min(phases * BIN / lengths.mean(), 0.9))
            for phases, lengths in zip(_PHASES, truth.lengths(pieces), strict=True)
        ]
        chain, profiles = two_state_chain(Precomputed(), durations), [None] * len(windows)
        alone = fit_logistic(*examples(lambda i, piece: windows[i].scores(piece)[:, None]), 1e-3)
        evidence = float(alone.coefficients[0]) * BIN / PROBE_STEP
    progress("Training", 0.7)

    parts = [Combination(*own, evidence, (0, 0), 0) for own in zip(windows, profiles, strict=True)]
    terms, is_covered = examples(lambda i, piece: parts[i].terms(chain, piece, _TRAINING_MARGIN)[0])
    final = fit_logistic(terms, is_covered, ridge=[1e-3, 1])
    weights = tuple(final.coefficients.tolist())
    combination = msgspec.structs.replace(parts[-1], weights=weights, intercept=final.intercept)
    return chain, combination, final.log_likelihood(terms, is_covered)

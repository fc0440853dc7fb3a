"""The HGHMM method: principal components of word counts, a regression, and a chain on its score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from genohmm import cache
from genohmm.fit.constraints import Constraints
from genohmm.fit.gibbs import Chain, fit_gibbs
from genohmm.methods.nucleosome.chains import MARGIN, paper_chain
from genohmm.methods.nucleosome.maps import COVERED, FREE, UNKNOWN, NucleosomeMap
from genohmm.methods.nucleosome.occupancy import Occupancy, Singles, blocks
from genohmm.methods.nucleosome.stretches import PROBE, PROBE_STEP, Stretch
from genohmm.model.checks import Floats, whole_number
from genohmm.model.emissions.continuous import Gaussian, Logistic
from genohmm.model.hsmm import HSMM
from genohmm.progress import Progress
from genohmm.signal.regression import LogisticFit, fit_logistic, sigmoid
from genohmm.signal.sampling import windows_of
from genohmm.signal.words import count_words_in, spell_words

EmissionName = Literal["logistic", "normal"]

WORD_LENGTHS = (1, 2, 3, 4)
WORDS = [w.decode() for k in WORD_LENGTHS for w in spell_words(np.arange(4**k), k)]
FIRST_BIN = (PROBE - PROBE_STEP) // 2  # a probe speaks for the bases around its centre

_COUNTED_AT_ONCE = 512 * PROBE_STEP
_GIBBS_PROBES = 25_000  # as many as the paper's array had
_AVERAGED_DRAWS = 10
_BLOCK_PROBES = 1 << 18
_LEAST_SPREAD = 1e-3


class WordRegression(msgspec.Struct, frozen=True, tag="paper", tag_field="method"):
    """The log-odds of a nucleosome, from a probe's word counts and then its covariates."""

    weights: list[float]
    intercept: float

    def fits(self, covariates: int) -> bool:
        return len(self.weights) == len(WORDS) + 2 * covariates

    def scores(self, stretch: Stretch) -> Singles:
        """For each probe; NaN if it holds an N."""
        weights = np.array(self.weights, np.float32)
        pieces = cache.paged(stretch.pieces(_COUNTED_AT_ONCE))
        parts = [probe_features(piece) @ weights for piece in pieces]
        return np.concatenate(parts) + np.float32(self.intercept)


@dataclass(frozen=True)
class Components:
    """The principal components of the word counts, and the regression on them."""

    loadings: Floats  # (words, components)
    explained: Floats  # each one's share of the variance
    fit: LogisticFit  # on the components, then the covariates' columns
    log_likelihood: float

    @property
    def regression(self) -> WordRegression:
        own, covariates = np.split(self.fit.coefficients, [len(self.explained)])
        return WordRegression(
            [*(self.loadings @ own).tolist(), *covariates.tolist()], self.fit.intercept
        )

    def table(self, covariates: Sequence[str] = ()) -> pl.DataFrame:
        """The paper's Table 4: a row for each term, with a component's ten heaviest words."""
        heaviest = [
            ", ".join(f"{WORDS[i]} {column[i]:+.2f}" for i in np.argsort(-abs(column))[:10])
            for column in self.loadings.T
        ]
        tracks = [f"{name}{part}" for name in covariates for part in ("", " (no value)")]
        blanks = [None] * len(tracks)
        columns = {
            "term": [f"PC {n + 1}" for n in range(len(heaviest))] + tracks,
            "variance_share": self.explained.tolist() + blanks,
            "coefficient": self.fit.coefficients,
            "z": self.fit.z_values,
            "p": self.fit.p_values,
            "words": heaviest + blanks,
        }
        return pl.DataFrame(columns)


def probe_features(stretch: Stretch) -> Singles:
    """A row for each probe: the counts of the 340 words, or NaN with an N; then covariates."""
    starts = stretch.probe_starts()
    symbols, own = stretch.symbols(after=PROBE), starts - stretch.start
    counts = [count_words_in(symbols, own, own + PROBE, k) for k in WORD_LENGTHS]
    features = np.hstack([*counts, stretch.covariate_columns(starts, PROBE)], dtype=np.float32)
    features[counts[0].sum(axis=1) < PROBE] = np.nan
    return features


def fit_components(pieces: Sequence[Stretch], truth: NucleosomeMap, count: int) -> Components:
    """Regresses the probes' labels on the first `count` components."""
    count = whole_number("the number of components", count, 1, len(WORDS))
    features = np.concatenate([probe_features(piece) for piece in pieces])
    labels = np.concatenate([truth.probe_labels(piece) for piece in pieces])
    usable = (labels != UNKNOWN) & ~np.isnan(features[:, 0])
    truth.check_classes(labels[usable])
    words, covariates = np.hsplit(features[usable], [len(WORDS)])
    centred = words - words.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    loadings = axes[:, : -count - 1 : -1]
    loadings *= np.sign(loadings[abs(loadings).argmax(axis=0), np.arange(count)])
    terms = np.hstack([words @ loadings.astype(np.float32), covariates], dtype=np.float64)
    fit = fit_logistic(terms, labels[usable] == COVERED)
    explained = variances[: -count - 1 : -1] / max(variances.sum(), 1)
    return Components(loadings, explained, fit, fit.log_likelihood(terms, labels[usable]))


def fit_chain(
    regression: WordRegression,
    pieces: Sequence[Stretch],
    truth: NucleosomeMap,
    emission: EmissionName,
) -> HSMM:
    """The chain, with each state's distribution of the score among the training probes."""
    scores = np.concatenate([regression.scores(piece) for piece in pieces]).astype(np.float64)
    labels = np.concatenate([truth.probe_labels(piece) for piece in pieces])
    classes = [scores[labels == kind] for kind in (FREE, COVERED)]
    means = [np.nanmean(own) for own in classes]
    spread = max(
        np.nanstd(np.concatenate([c - m for c, m in zip(classes, means, strict=True)])),
        _LEAST_SPREAD,
    )
    if emission == "normal":
        return paper_chain(Gaussian(means, [spread**2] * 2), PROBE_STEP)
    return paper_chain(Logistic(means, [spread * np.sqrt(3) / np.pi] * 2), PROBE_STEP)


def without_chain(regression: WordRegression, stretch: Stretch) -> Occupancy:
    """The paper's baseline: each probe by itself."""
    return _by_probe(stretch.start, sigmoid(regression.scores(stretch)))


def predict_by_gibbs(
    chain: HSMM,
    regression: WordRegression,
    stretches: Iterable[Stretch],
    *,
    draws: int,
    seed: int,
    progress: Progress,
) -> tuple[list[Occupancy], float, Chain[HSMM]]:
    """Each stretch's occupancy, the log-likelihood, and the draws of the start and durations.

    They are drawn on these stretches, or on a sample of them; the emission stays as trained.
    """
    scored = [(stretch.start, cache.keep(regression.scores(stretch))) for stretch in stretches]
    sampled = fit_gibbs(
        chain,
        windows_of([scores for _, scores in scored], _GIBBS_PROBES, seed),
        draws=draws,
        burn_in=draws // 4,
        chains=2,
        seed=seed,
        constraints=Constraints(fixed=["emission", "transitions"]),
        progress=lambda share, _: progress("Sampling", share),
    )
    models = [model for models in sampled.models for model in models]
    models = models[:: -(-len(models) // _AVERAGED_DRAWS)]
    occupancy, log_likelihood = [], 0.0
    for start, scores in cache.paged(scored):
        posterior = np.empty(len(scores), np.float32)
        for wide, own in blocks(len(scores), _BLOCK_PROBES, MARGIN // PROBE_STEP):
            data = chain.prepare(scores[wide])
            drawn = [model.posterior(data, states=[COVERED])[own, 0] for model in models]
            posterior[wide][own] = np.mean(drawn, axis=0)
            log_likelihood += sampled.model.log_likelihood(scores[wide][own])
        posterior[np.isnan(scores)] = np.nan
        occupancy.append(_by_probe(start, cache.keep(posterior)))
    return occupancy, log_likelihood, sampled


def _by_probe(start: int, values: np.ndarray) -> Occupancy:
    return Occupancy(start + FIRST_BIN, PROBE_STEP, values.astype(np.float32, copy=False))

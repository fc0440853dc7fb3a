"""`nucleosome predict`: occupancy from a sequence and a trained model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from genohmm import cache
from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.fit.gibbs import Chain
from genohmm.io.chromosomes import some
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File, Listed, listed
from genohmm.io.sequences import read_records
from genohmm.methods.nucleosome.occupancy import Occupancy, segments_of
from genohmm.methods.nucleosome.paper import WordRegression, predict_by_gibbs
from genohmm.methods.nucleosome.stretches import (
    PROBE,
    Covariate,
    SignalTrack,
    Stretch,
    chromosomes_of,
)
from genohmm.methods.nucleosome.training import METADATA_KEY, Predictor
from genohmm.model.base import Model
from genohmm.model.checks import whole_number
from genohmm.model.hsmm import HSMM
from genohmm.model.storage import load
from genohmm.progress import Progress, silent

DRAWS = 200


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    """P(nucleosome) along a genome."""

    model: HSMM
    occupancy: dict[str, Occupancy]
    sizes: dict[str, int]
    log_likelihood: float
    """Of what the chain observed."""
    draws: Chain[HSMM] | None
    """Of the start and the durations, in the paper's method."""

    @cached_property
    def segments(self) -> pl.DataFrame:
        """`chrom`, `start`, `end`, `name` (nucleosome or depleted) and `score`."""
        return segments_of(self.occupancy, self.sizes)

    def segments_on(self, chrom: str) -> pl.DataFrame:
        return segments_of({chrom: self.occupancy[chrom]}, self.sizes)

    def segment_blocks(self) -> Iterator[pl.DataFrame]:
        """`segments`, a chromosome at a time, in order of name."""
        return map(self.segments_on, cache.paged(sorted(self.occupancy)))

    @cached_property
    def drawn_parameters(self) -> pl.DataFrame:
        """A summary of the `draws`, without what was held fixed."""
        if self.draws is None:
            return pl.DataFrame()
        return self.draws.summary().filter(pl.col("parameter").str.contains("^(start|duration)"))


@takes_tables
def predict(
    model: File | Model,
    genome: File,
    *,
    covariates: Listed = (),
    draws: int = DRAWS,
    seed: int = 1,
    progress: Progress = silent,
) -> Prediction:
    """Predicts occupancy, holding one chromosome's sequence at a time.

    Args:
        model: From `train`, or its file.
        genome: FASTA, GenBank or EMBL.
        covariates: The same kinds of track as in training, in the same order.
        draws: How many each of the two Gibbs chains of the paper's method keeps.
        seed: The same one gives the same draws.
        progress: Told how far the job is.
    """
    chain, predictor = _opened(model)
    covariates = listed(covariates)
    if len(covariates) != len(predictor.covariates):
        names = some([units.name for units in predictor.covariates])
        raise InputError(
            f"the model was trained with {len(predictor.covariates)} covariate(s) ({names}), "
            f"but {len(covariates)} were given"
        )
    tracks = [
        Covariate(SignalTrack(path), units.mean, units.spread)
        for path, units in zip(covariates, predictor.covariates, strict=True)
    ]
    sizes: dict[str, int] = {}

    def chromosomes() -> Iterator[Stretch]:
        for chromosome in chromosomes_of(read_records(genome), tracks, genome):
            sizes[chromosome.chrom] = len(chromosome)
            yield chromosome

    occupancy, score, sampled = apply(chain, predictor, chromosomes(), draws, seed, progress)
    if all(np.isnan(own.values).all() for own in cache.paged(occupancy)):
        raise InputError.at(genome, f"every probe of {PROBE} bases holds an N")
    return Prediction(chain, dict(zip(sizes, occupancy, strict=True)), sizes, score, sampled)


def apply(
    chain: HSMM,
    predictor: Predictor,
    stretches: Iterable[Stretch],
    draws: int,
    seed: int,
    progress: Progress = silent,
) -> tuple[list[Occupancy], float, Chain[HSMM] | None]:
    """Each stretch's occupancy, the log-likelihood, and any Gibbs draws."""
    recipe, draws = predictor.recipe, whole_number("draws", draws, 1)
    if isinstance(recipe, WordRegression):
        return predict_by_gibbs(chain, recipe, stretches, draws=draws, seed=seed, progress=progress)
    results = [recipe.predict(chain, stretch, progress) for stretch in stretches]
    return [occupancy for occupancy, _ in results], sum(score for _, score in results), None


def _opened(source: File | Model) -> tuple[HSMM, Predictor]:
    model, name = (source, "the model") if isinstance(source, Model) else (load(source), source)
    if not isinstance(model, HSMM) or METADATA_KEY not in model.metadata:
        raise InputError.at(name, "this model does not come from `genohmm nucleosome train`")
    try:
        predictor = msgspec.convert(model.metadata[METADATA_KEY], Predictor)
    except msgspec.ValidationError as error:
        raise InputError.at(name, f"the model is damaged: {error}") from None
    if not predictor.recipe.fits(len(predictor.covariates)):
        raise InputError.at(name, "the model is damaged: it has the wrong number of weights")
    return model, predictor

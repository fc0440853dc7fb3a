"""`nucleosome train`: a model of occupancy, from a genome and a map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np

from genohmm.display import Result
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File, Listed, listed
from genohmm.io.sequences import read_genome
from genohmm.methods.nucleosome.combined import Combination, fit_combination
from genohmm.methods.nucleosome.maps import MAX_GAP, UNKNOWN, NucleosomeMap, read_map
from genohmm.methods.nucleosome.paper import (
    Components,
    EmissionName,
    WordRegression,
    fit_chain,
    fit_components,
)
from genohmm.methods.nucleosome.stretches import (
    Covariate,
    SignalTrack,
    Stretch,
    chromosomes_of,
)
from genohmm.model.checks import one_of, whole_number
from genohmm.model.hsmm import HSMM
from genohmm.progress import Progress, silent
from genohmm.ranges import Positions

Method = Literal["default", "paper"]

METADATA_KEY = "nucleosome"


class CovariateUnits(msgspec.Struct, frozen=True):
    name: str
    mean: float
    spread: Annotated[float, msgspec.Meta(gt=0)]


class Predictor(msgspec.Struct, frozen=True):
    """What a model's metadata holds: all that leads from a sequence to the chain and back."""

    recipe: WordRegression | Combination
    covariates: list[CovariateUnits]


@dataclass(frozen=True, repr=False)
class Trained(Result):
    """A model, and what it learned."""

    model: HSMM
    """Complete: its metadata hold `predictor`."""
    predictor: Predictor
    log_likelihood: float
    """Of the training probes' labels, under the regression."""
    components: Components | None
    """Of the paper's method."""
    probes: int
    lengths: list[Positions]
    """Of the free runs and of the covered runs that it was trained on, in bases."""

    @property
    def covariates(self) -> list[str]:
        return [units.name for units in self.predictor.covariates]


@dataclass(frozen=True)
class Trainer:
    """A mapped genome and the settings, ready to train on any part."""

    chromosomes: list[Stretch]
    truth: NucleosomeMap
    method: Method
    components: int
    emission: EmissionName
    seed: int

    def __post_init__(self) -> None:
        one_of("method", self.method, get_args(Method))
        one_of("emission", self.emission, get_args(EmissionName))

    def train(self, stretches: Sequence[Stretch], progress: Progress = silent) -> Trained:
        truth = self.truth
        pieces = truth.training_pieces(stretches)
        recipe: WordRegression | Combination
        if self.method == "paper":
            components = fit_components(pieces, truth, self.components)
            recipe, log_likelihood = components.regression, components.log_likelihood
            chain = fit_chain(recipe, pieces, truth, self.emission)
        else:
            components = None
            chain, recipe, log_likelihood = fit_combination(pieces, truth, self.seed, progress)
        units = [
            CovariateUnits(Path(each.track.path).name, each.mean, each.spread)
            for each in pieces[0].covariates
        ]
        predictor = Predictor(recipe, units)
        return Trained(
            chain.replace(metadata={METADATA_KEY: msgspec.to_builtins(predictor)}),
            predictor,
            log_likelihood,
            components,
            sum(int(np.count_nonzero(truth.probe_labels(p) != UNKNOWN)) for p in pieces),
            truth.lengths(pieces),
        )


def read_mapped_genome(
    genome: File, map: File, depleted: bool, covariates: Listed, max_gap: int
) -> tuple[list[Stretch], NucleosomeMap]:
    """The chromosomes on which the map has a row, and the map."""
    max_gap = whole_number("the longest gap", max_gap, 1)
    records = read_genome(genome)
    sizes = {record.name: len(record.symbols) for record in records}
    truth = read_map(map, sizes, genome, depleted=depleted, max_gap=max_gap)
    tracks = [SignalTrack(path) for path in listed(covariates)]
    scaled = [Covariate(track, track.mean, track.spread or 1.0) for track in tracks]
    mapped = (record for record in records if record.name in truth.chromosomes)
    return list(chromosomes_of(mapped, scaled, genome)), truth


@takes_tables
def train(
    genome: File,
    map: File,
    *,
    depleted: bool = False,
    method: Method = "default",
    covariates: Listed = (),
    components: int = 10,
    emission: EmissionName = "logistic",
    max_gap: int = MAX_GAP,
    seed: int = 1,
    progress: Progress = silent,
) -> Trained:
    """Learns to predict occupancy from the sequence.

    Args:
        genome: FASTA, GenBank or EMBL.
        map: A BED file of nucleosomes, or of their dyads.
        depleted: The map lists the free regions instead.
        method: "paper" is the HGHMM method; the default is more accurate.
        covariates: Tracks to predict from, beside the sequence.
        components: How many principal components the paper's method uses.
        emission: The distribution of its score in each state.
        max_gap: More bases than this without a nucleosome are unmapped, rather than free.
        seed: The same one gives the same model.
        progress: Told how far the job is.
    """
    chromosomes, truth = read_mapped_genome(genome, map, depleted, covariates, max_gap)
    trainer = Trainer(chromosomes, truth, method, components, emission, seed)
    return trainer.train(chromosomes, progress)

"""From a sample sheet and genes to named states, with a measure of doubt."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from genohmm.display import Result
from genohmm.errors import InputError, InputWarning
from genohmm.io.annotation import Annotation, read_annotation
from genohmm.io.binary import BinaryMarks
from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.io.chromosomes import MAX_POSITION, shared_chromosomes
from genohmm.io.frames import takes_tables
from genohmm.io.kept_reads import KeptReads
from genohmm.io.listed import File
from genohmm.io.sample_sheet import Library, read_sample_sheet, spelled_alike
from genohmm.methods.chromatin import doubt, naming
from genohmm.methods.chromatin.anchoring import read_known
from genohmm.methods.chromatin.binarization import Binarization, binarize
from genohmm.methods.chromatin.enrichment import Enrichment, among_genes
from genohmm.methods.chromatin.inputs import DEFAULT_BIN_SIZE
from genohmm.methods.chromatin.learning import LearnedStates, learn
from genohmm.methods.chromatin.quality import complaints, mark_quality
from genohmm.methods.chromatin.reading import ReadingOptions
from genohmm.methods.chromatin.segmentation import Segmentation, decode, segment
from genohmm.methods.chromatin.sequenced import Sequenced
from genohmm.methods.chromatin.state_count import FEWEST_BINS, recurrence_of
from genohmm.model.base import Model
from genohmm.model.checks import Floats, whole_number
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.progress import Progress, silent

KEPT = "kept"
MODEL = "model.json"


@dataclass(frozen=True, kw_only=True)
class Reading(ReadingOptions):
    """A run's input and how it was binned: all that is needed to get the same marks again."""

    sample_sheet: Path
    annotation: Path | None
    bin_size: int
    counts: bool

    def libraries(self) -> list[Library]:
        return spelled_alike(read_sample_sheet(self.sample_sheet))

    def binarize(self, kept: KeptReads | None, progress: Progress) -> Binarization:
        options = {name: value for name, value in vars(self).items() if name != "annotation"}
        return binarize(**options, kept=kept, progress=progress)


@dataclass(frozen=True, repr=False)
class ChromatinRun(Result):
    """All that `run` finds."""

    segmentation: Segmentation
    """A `LearnedStates`, unless the model was given."""
    states: pl.DataFrame
    """`state`, `name`, `colour` and `reason`."""
    quality: pl.DataFrame
    """See `mark_quality`."""
    borders: pl.DataFrame | None
    """See `borders`."""
    enrichment: Enrichment | None
    """Among genes, over all samples."""
    shares: Floats
    """(K,): of the sequenced bins."""
    sequenced_share: float
    """Of all bins."""
    binned: Binarization
    reading: Reading
    libraries: list[Library]
    """The rows of the sample sheet."""
    kept: KeptReads | None


@takes_tables
def run(
    sample_sheet: File,
    *,
    annotation: File | None = None,
    states: int | Literal["auto"] = "auto",
    emission: Literal["binary", "counts"] = "binary",
    durations: bool = False,
    names: File | None = None,
    model: File | None = None,
    known: File | None = None,
    draws: int = 100,
    bin_size: int | None = None,
    folder: File | None = None,
    seed: int = 1,
    progress: Progress = silent,
    **options: Any,
) -> ChromatinRun:
    """Binarise the reads, learn states, name them, and say how sure their borders are.

    The parameters are those of `genohmm chromatin run`; `options` takes the fields of
    `ReadingOptions`. `folder` is its `--out`: the binned reads are kept there,
    and nothing else is written.
    """
    whole_number("draws", draws, 0, doubt.MAX_DRAWS)
    genes = read_annotation(annotation) if annotation else None
    given = _given_model(model, names, folder)
    counts = isinstance(given.emission, ExposedCounts) if given else emission == "counts"
    if given and (
        states not in ("auto", given.n_states)
        or (emission == "counts" and not counts)
        or (durations and not given.durations)
        or (known and "anchored" not in given.metadata)
    ):
        raise InputError(
            f"--model and --names use a model of {given.n_states} states as it is; leave them out "
            "to learn another with --states, --emission, --durations or --known"
        )
    edited = naming.by_table(given, names) if given and names else None
    if bin_size is None:
        bin_size = (given.metadata if given else {}).get("bin_size", DEFAULT_BIN_SIZE)
    options |= {name: _absolute(options.get(name)) for name in ("chrom_sizes", "blacklist")}
    reading = Reading(
        sample_sheet=Path(sample_sheet).absolute(),
        annotation=_absolute(annotation),
        bin_size=bin_size,
        counts=counts,
        **options,
    )
    kept = KeptReads(Path(folder) / KEPT) if folder else None
    libraries, binned = reading.libraries(), reading.binarize(kept, progress)
    quality, data = mark_quality(binned), binned.binary_marks()
    for complaint in complaints(quality):
        warnings.warn(complaint, InputWarning, stacklevel=2)
    if genes and annotation:
        genes = genes_on(genes, annotation, data)

    sequenced = Sequenced(data, binned.unsequenced)
    if given:
        result = segment(given, data, drop_extra_marks=True, progress=progress)
    else:
        regions = read_known(known, data, bin_size) if known else None
        learned = learn(
            sequenced.marks(),
            states=states,
            emission=emission,
            durations=durations,
            known=regions and replace(regions, labels=sequenced.cut(regions.labels)),
            seed=seed,
            progress=progress,
        )
        result = _on_everything(learned, data, seed, progress)
    maps = [sequenced.state_map(result, cell) for cell in data.cells]
    bases = np.sum([each.sizes() for each in maps], axis=0)
    enrichment = places = None
    if genes:
        enrichment = among_genes(maps, genes)
        places = naming.places_of(enrichment, result.names)
    named = edited or naming.by_rule(result.model, places)
    if given and not edited and (colours := given.metadata.get("colours")):
        own = named.states.with_columns(name=pl.Series(result.names), colour=pl.Series(colours))
        named = naming.with_names(result.model, own)
    if enrichment:
        enrichment = enrichment.renamed(dict(zip(result.names, named.states["name"], strict=True)))
    result = replace(result, model=naming.with_names(result.model, named.states).model)
    borders = doubt.borders(result, draws=draws, seed=seed, progress=progress) if draws else None
    return ChromatinRun(
        segmentation=result,
        states=named.states,
        quality=quality,
        borders=borders,
        enrichment=enrichment,
        shares=bases / bases.sum(),
        sequenced_share=sequenced.share,
        binned=binned,
        reading=reading,
        libraries=libraries,
        kept=kept,
    )


def genes_on(genes: Annotation, path: File, data: BinaryMarks) -> Annotation:
    """Those on the chromosomes that have reads, if they are of the same assembly."""
    chroms = dict.fromkeys(part.chrom for part in data.chromosomes)
    named = genes.genes["chrom"].unique(maintain_order=True)
    shared = shared_chromosomes(named, path, chroms, "the reads", warn=False)
    genes = replace(genes, genes=genes.genes.filter(pl.col("chrom").is_in(shared)))
    return genes.on_genome(path, {c: data.sizes.get(c, MAX_POSITION) for c in shared}, "the reads")


def _absolute(path: File | None) -> Path | None:
    return Path(path).absolute() if path else None


def _given_model(model: File | None, names: File | None, folder: File | None) -> Model | None:
    """Edited names fit only the model that they were written for, so none is learned for them."""
    if names and not model:
        places = [Path(place) / MODEL for place in (Path(names).parent, folder) if place]
        if not (model := next(filter(Path.is_file, places), None)):
            cause = f"there is no {MODEL} beside it or in --out; give its model with --model"
            raise InputError.at(names, cause)
    return read_chromatin_model(model) if model else None


def _on_everything(
    learned: LearnedStates, data: BinaryMarks, seed: int, progress: Progress
) -> LearnedStates:
    """States learned on the stretches with reads, with their recurrence, applied to all bins."""
    model, recurrence = learned.model, learned.recurrence
    if recurrence is None and learned.fit.positions >= FEWEST_BINS:
        progress("Refitting two halves", 0)
        recurrence = recurrence_of(model, learned.data.sequences, seed)
    if recurrence is not None:
        model = model.replace(metadata={**model.metadata, "recurrence": recurrence.tolist()})
    return replace(learned, **vars(decode(model, data, progress)), recurrence=recurrence)

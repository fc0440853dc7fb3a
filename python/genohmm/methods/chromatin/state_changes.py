"""Where two samples, or two groups of samples, are in different states of one model.

Segmentations alone differ wherever a mark is near its threshold, and wherever one sample is
shallower. So a change needs two things: different states, and a mark whose reads differ by more
than depth and the noise between replicates explain. A model may have no state for what is left when
one mark goes, so a mark that is called on one side only is reported too, if its reads differ.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.annotation import read_annotation
from genohmm.io.bin_tables import MISSING
from genohmm.io.binary import MarkedChromosome
from genohmm.io.chromhmm_model import read_chromatin_model, state_names
from genohmm.io.chromosomes import some
from genohmm.io.frames import takes_tables
from genohmm.io.kept_reads import KeptReads
from genohmm.io.sample_sheet import Library
from genohmm.methods.chromatin.binarization import Binarization
from genohmm.methods.chromatin.naming import with_names
from genohmm.methods.chromatin.read_evidence import Span, compare_reads, replicates_of
from genohmm.methods.chromatin.workflow import KEPT, MODEL, Reading, genes_on
from genohmm.model.base import Model
from genohmm.model.checks import Floats, number
from genohmm.progress import Progress, silent
from genohmm.signal.discoveries import discovery_rates, expected_false
from genohmm.signal.folds import EXTENT
from genohmm.signal.landmarks import nearest_genes
from genohmm.signal.regions import Runs, state_runs, true_runs

# In what share of a region's bins a gained mark is called: at least, and on the other side at most.
_PRESENT, _ABSENT = 0.5, 0.2


@dataclass(frozen=True, repr=False)
class Changes(Result):
    """Regions whose state differs between two sides, A and B, or that gain or lose a mark."""

    regions: pl.DataFrame
    """`chrom`, `start`, `end`, `state_A`, `state_B`, the `mark` that differs most surely and the
    side that it is `higher_in`, `posterior`, `fdr`, whether the `change` is of the "state" or only
    of the "mark" and, with genes, `gene` and `distance`."""
    marks: pl.DataFrame
    """`mark`, `replicates_A`, `replicates_B`, B's `relative_depth` and the `dispersion`."""
    sides: dict[str, list[str]]
    """The samples of A and of B, by the names that they were asked for."""
    model: Model
    bases: int
    """That were compared."""

    @property
    def changed_share(self) -> float:
        return float((self.regions["end"] - self.regions["start"]).sum()) / self.bases

    def flows(self) -> pl.DataFrame:
        """The `regions` and `bases` of each pair of states, the largest first."""
        bases = (pl.col("end") - pl.col("start")).sum()
        pairs = self.regions.group_by("state_A", "state_B").agg(regions=pl.len(), bases=bases)
        return pairs.sort("bases", "state_A", "state_B", descending=[True, False, False])


@takes_tables
def changes(
    run: str | os.PathLike[str],
    a: str,
    b: str,
    *,
    annotation: str | os.PathLike[str] | None = None,
    min_fold: float = 2,
    max_fdr: float = 0.05,
    seed: int = 1,
    progress: Progress = silent,
) -> Changes:
    """Compare two samples or groups of a finished `chromatin run`, whose folder is `run`.

    The parameters are those of `genohmm chromatin changes`.
    """
    number("min_fold", min_fold, 1.01, 1000)
    number("max_fdr", max_fdr, 0, 1)
    summary, kept = _summary_of(Path(run)), KeptReads(Path(run) / KEPT)
    reading = summary.reading
    model, libraries = read_chromatin_model(Path(run) / MODEL), reading.libraries()
    # A model that was the run's input has not taken the run's names.
    model = with_names(model, pl.DataFrame(summary.names)).model
    sides = [_samples(name, libraries) for name in (a, b)]
    if both := [sample for sample in sides[0] if sample in sides[1]]:
        raise InputError(f"{some(both)} cannot be on both sides")
    binned = reading.binarize(kept, progress)
    data = binned.binary_marks().with_marks(model.metadata["marks"], drop_others=True)
    parts = {(part.cell, part.chrom): part for part in data.chromosomes}
    spans = _common_spans([*sides[0], *sides[1]], parts, binned)
    if not spans:
        raise InputError(f"{a} and {b} have no part of the genome in common")

    replicates = replicates_of(libraries, sides, binned, data.marks)
    evidence = compare_reads(replicates, kept, spans, min_fold, seed, progress)
    folded = [mark.casefold() for mark in data.marks]
    columns = np.array([folded.index(mark.casefold()) for mark in replicates])
    tables, at = [], 0
    for done, span in enumerate(spans):
        progress("Comparing states", done / len(spans))
        own = [[parts[sample, span.chrom].piece(*span[1:]) for sample in side] for side in sides]
        bins = slice(at, at := at + span.stop - span.first)
        found = _regions(model, own, evidence.probability[bins], evidence.cause[bins], columns)
        edges = (pl.col("start", "end") + span.first) * binned.bin_size
        tables.append(
            found.select(pl.lit(span.chrom).alias("chrom"), edges, pl.exclude("start", "end"))
        )
    regions = _described(pl.concat(tables), model, evidence.marks["mark"], (a, b))
    regions = regions.filter(pl.col("fdr") <= max_fdr).sort("chrom", "start")
    if annotation := annotation or reading.annotation:
        genes = genes_on(read_annotation(annotation), annotation, data)
        regions = nearest_genes(regions, genes.genes)
    bases = at * binned.bin_size
    return Changes(regions, evidence.marks, dict(zip((a, b), sides, strict=True)), model, bases)


class _Summary(msgspec.Struct):
    reading: Reading
    names: list[dict[str, int | str]]


def _summary_of(run: Path) -> _Summary:
    try:
        text = (run / "summary.json").read_bytes()
        return msgspec.json.decode(text, type=_Summary, dec_hook=lambda kind, s: kind(s))
    except (OSError, ValueError, RecursionError):
        raise InputError.at(run, "expected the folder of a finished `chromatin run`") from None


def _samples(name: str, libraries: Sequence[Library]) -> list[str]:
    found = [row.sample for row in libraries if row.sample == name]
    if found := found or [row.sample for row in libraries if row.group == name]:
        return list(dict.fromkeys(found))
    known = {each: None for row in libraries for each in (row.group, row.sample) if each}
    raise InputError(f"no sample or group is named {name}; the sheet has {some(known)}")


def _common_spans(
    samples: list[str], parts: Mapping[tuple[str, str], MarkedChromosome], binned: Binarization
) -> list[Span]:
    """The stretches that are neither blacklisted nor unsequenced in any of the samples."""
    spans = []
    for (cell, chrom), part in parts.items():
        if cell == samples[0] and all((sample, chrom) in parts for sample in samples):
            usable = (part.bins.rows != MISSING).any(axis=1)[part.bins.codes]
            for sample in samples:
                usable &= ~binned.unsequenced.get((sample, chrom), np.False_)
            spans += [Span(chrom, *map(int, run)) for run in zip(*true_runs(usable), strict=True)]
    return spans


def _regions(
    model: Model,
    sides: list[list[MarkedChromosome]],
    reads_differ: NDArray[np.float32],
    cause: NDArray[np.int32],
    columns: NDArray[np.intp],
) -> pl.DataFrame:
    """The runs of probably changed bins, in bins and numbers. `columns` are the causes' marks."""
    bins = np.flatnonzero(reads_differ > EXTENT)
    posteriors = [np.array([model.posterior(p.observations)[bins] for p in side]) for side in sides]
    a, b = (side.mean(axis=0) for side in posteriors)
    states_differ = 1 - np.einsum("tk,tk->t", a, b) - sum(map(_discord, posteriors)) / 2
    pair, probability = np.full(len(cause), -1), np.zeros(len(cause))
    probability[bins] = reads_differ[bins] * states_differ.clip(0)
    ours, theirs = a.argmax(axis=1), b.argmax(axis=1)
    pair[bins] = ours * model.n_states + theirs
    is_changed = np.zeros(len(cause), bool)
    is_changed[bins] = (probability[bins] > EXTENT) & (ours != theirs)

    def table(change: str, runs: Runs, posterior: NDArray[np.floating]) -> pl.DataFrame:
        summits = runs.summits(posterior)
        return pl.DataFrame(
            {
                "start": runs.first,
                "end": runs.stop,
                "pair": pair[summits],
                "cause": cause[summits],
                # A region is at least as likely to hold a change as its likeliest bin.
                "posterior": posterior[summits].astype(float),
                "reads_differ": runs.reduce(np.maximum, reads_differ).astype(float),
            }
        ).with_columns(change=pl.lit(change))

    of_states = state_runs(np.where(is_changed, pair, -1))
    others = true_runs(reads_differ > EXTENT)
    others = others.select(~others.reduce(np.logical_or, is_changed))
    mark, higher = np.divmod(cause[others.summits(reads_differ)], 2)
    of_marks = others.select(_is_one_sided(sides, others, columns[mark], higher))
    return pl.concat(
        [table("state", of_states, probability), table("mark", of_marks, reads_differ)]
    )


def _is_one_sided(
    sides: list[list[MarkedChromosome]],
    runs: Runs,
    marks: NDArray[np.intp],
    higher: NDArray[np.int32],
) -> NDArray[np.bool_]:
    """Whether each run's mark is called in every sample of its `higher` side, and in no other."""
    bins, columns = runs.positions(), np.repeat(marks, runs.lengths)
    packed = Runs(runs.lengths.cumsum() - runs.lengths, runs.lengths.cumsum())
    agrees = np.ones(len(marks), bool)
    for side, samples in enumerate(sides):
        for sample in samples:
            called = packed.mean(sample.bins.values()[bins, columns] == 1)
            agrees &= np.where(higher == side, called >= _PRESENT, called <= _ABSENT)
    return agrees


def _discord(posteriors: Floats) -> Floats:
    """For each bin, the probability that two samples of one side differ in state."""
    pairs = len(posteriors) * (len(posteriors) - 1)
    alike = (posteriors.sum(axis=0) ** 2).sum(axis=1) - (posteriors**2).sum(axis=(0, 2))
    return 1 - alike / pairs if pairs else np.zeros(len(alike))


def _described(
    regions: pl.DataFrame, model: Model, marks: pl.Series, sides: tuple[str, str]
) -> pl.DataFrame:
    names, real = pl.Series(state_names(model)), regions["reads_differ"].to_numpy()
    return regions.select(
        "chrom",
        "start",
        "end",
        state_A=names.gather(regions["pair"] // model.n_states),
        state_B=names.gather(regions["pair"] % model.n_states),
        mark=marks.gather(regions["cause"] // 2),
        higher_in=pl.Series(sides).gather(regions["cause"] % 2),
        posterior=pl.col("posterior").round(6),
        fdr=discovery_rates(real, expected_false(real, real)).round(6),
        change="change",
    )

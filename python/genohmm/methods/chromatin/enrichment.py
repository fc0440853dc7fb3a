"""Where in the genome each state lies: in which features, and how far from which sites."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError, InputWarning
from genohmm.io.annotation import Annotation, read_annotation
from genohmm.io.chromosomes import shared_chromosomes
from genohmm.io.frames import takes_tables
from genohmm.io.intervals import STRAND, read_bed
from genohmm.io.listed import File, Listed, listed
from genohmm.io.segmentation import natural_order, read_segments
from genohmm.metrics.enrichment import Anchors, Features, StateMap, fold_enrichment
from genohmm.signal.landmarks import around, gene_ends, gene_starts, window_name

_FLANK, _STEP = 2000, 200
_MAX_STEPS = 10_000


@dataclass(frozen=True, repr=False)
class Enrichment(Result):
    """A fold is a state's share of a feature, over its share of the segmented genome."""

    states: pl.DataFrame
    """`state`, `bases` and `genome_percent`."""
    overlap: pl.DataFrame
    """For each `feature` and `state`: `bases` in both, `percent_of_feature`,
    `percent_of_state` and `fold`, which is null for a feature that no segment overlaps."""
    neighbourhood: pl.DataFrame
    """For each set of `anchors`, `state` and `distance` downstream: the `count`, and `fold`."""

    def renamed(self, names: Mapping[str, str]) -> "Enrichment":
        """With a new name for each state."""
        state = pl.col("state").replace_strict(dict(names), return_dtype=pl.String)
        return Enrichment(*(table.with_columns(state) for table in vars(self).values()))

    def most_enriched(self) -> pl.DataFrame:
        """For each feature, the row of `overlap` with the greatest fold."""
        best = self.overlap.filter(pl.col("fold") == pl.col("fold").max().over("feature"))
        return best.unique("feature", keep="first", maintain_order=True)


@takes_tables
def enrich(
    segments: File,
    *,
    annotation: File | None = None,
    features: Listed = (),
    anchors: Listed = (),
    flank: int = _FLANK,
    step: int = _STEP,
) -> Enrichment:
    """The enrichment of each state of a segmentation in features and around anchors.

    The parameters are those of `genohmm chromatin enrich`.
    """
    if not (annotation or features or anchors):
        raise InputError("give an annotation, features or anchors to compare the states with")
    if not (1 <= step < 2**31 and 0 <= flank <= min(step * _MAX_STEPS, 2**31)):
        raise InputError(f"the step must be positive, and the flank from 0 to {_MAX_STEPS:,} steps")
    found = read_segments(segments)
    state_map = StateMap(found.with_state_order(natural_order(found.states.names)))

    def on_map(path: File, intervals: pl.DataFrame) -> pl.DataFrame:
        names = intervals["chrom"].unique(maintain_order=True)
        shared_chromosomes(names, path, state_map.chromosomes, segments)
        return intervals

    intervals: dict[str, pl.DataFrame] = {}
    sites: dict[str, pl.DataFrame] = {}
    if annotation:
        genes = read_annotation(annotation)
        on_map(annotation, genes.genes)
        intervals, sites = _gene_features(genes, flank)
    for path in _files(listed(features)):
        intervals[_unused_name(path, intervals)] = on_map(path, read_bed(path))
    for path in _files(listed(anchors)):
        sites[_unused_name(path, sites)] = gene_starts(on_map(path, read_bed(path, strand=STRAND)))

    return _pooled([state_map], intervals, sites, range(-(flank // step) * step, flank + 1, step))


def among_genes(maps: Sequence[StateMap], genes: Annotation) -> Enrichment:
    """What `enrich` finds from an annotation, over several segmentations with the same states."""
    return _pooled(maps, *_gene_features(genes, _FLANK), range(-_FLANK, _FLANK + 1, _STEP))


def _pooled(
    maps: Sequence[StateMap],
    intervals: dict[str, pl.DataFrame],
    sites: dict[str, pl.DataFrame],
    distances: range,
) -> Enrichment:
    sizes = np.sum([each.sizes() for each in maps], axis=0)
    states = pl.DataFrame({"state": maps[0].states, "bases": sizes.astype(np.int64)})
    return Enrichment(
        states.with_columns(genome_percent=100 * pl.col("bases") / sizes.sum()),
        _overlap(maps, sizes, intervals),
        _neighbourhood(maps, sizes, sites, distances),
    )


def _files(paths: Sequence[File]) -> list[Path]:
    """With each folder replaced by its files."""
    listed = (sorted(p.glob("[!.]*")) if p.is_dir() else [p] for p in map(Path, paths))
    return [path for files in listed for path in files if not path.is_dir()]


def _unused_name(path: Path, taken: dict[str, pl.DataFrame]) -> str:
    name = path.name.removesuffix(".gz").removesuffix(".bed")
    return str(path) if name in taken else name


def _gene_features(
    annotation: Annotation, flank: int
) -> tuple[dict[str, pl.DataFrame], dict[str, pl.DataFrame]]:
    """The intervals and the anchors that an annotation implies."""
    transcripts = annotation.transcripts
    if not transcripts["strand"].is_in(["+", "-"]).any():
        message = "the annotation has no strands, so the starts and ends of its genes are unknown"
        warnings.warn(message, InputWarning, stacklevel=3)
    stranded = transcripts.filter(pl.col("strand") != ".")
    starts, ends = gene_starts(stranded).unique(), gene_ends(stranded).unique()
    intervals = {
        "TSS": around(starts, 0),
        f"TSS{window_name(flank)}": around(starts, flank),
        "gene": annotation.genes,
        "exon": annotation.exons if annotation.has_gene_models else transcripts.clear(),
        "TES": around(ends, 0),
    }
    sites = {} if stranded.is_empty() else {"TSS": starts, "TES": ends}
    return {name: rows for name, rows in intervals.items() if rows.height}, sites


def _overlap(
    maps: Sequence[StateMap], sizes: NDArray[np.float64], intervals: dict[str, pl.DataFrame]
) -> pl.DataFrame:
    bases = np.zeros((len(sizes), len(intervals)))
    for column, (name, rows) in enumerate(intervals.items()):
        features = Features.of(rows).merged()
        bases[:, column] = np.sum([each.overlap(features) for each in maps], axis=0)
        if not bases[:, column].any():
            warnings.warn(f"no segment overlaps {name}", InputWarning, stacklevel=3)
    table = _grid(feature=list(intervals), state=maps[0].states).with_columns(
        bases=bases.T.ravel().astype(np.int64)
    )
    return table.with_columns(
        percent_of_feature=100 * pl.col("bases") / pl.col("bases").sum().over("feature"),
        percent_of_state=100 * pl.col("bases") / pl.Series(np.tile(sizes, len(intervals))),
        fold=fold_enrichment(bases, sizes).T.ravel(),
    ).fill_nan(None)


def _neighbourhood(
    maps: Sequence[StateMap], sizes: NDArray[np.float64], sites: dict[str, pl.DataFrame], at: range
) -> pl.DataFrame:
    anchors = map(Anchors.of, sites.values())
    counts = [np.sum([each.around(own, at) for each in maps], axis=0) for own in anchors]
    table = _grid(anchors=list(sites), state=maps[0].states).join(
        pl.DataFrame({"distance": at}), how="cross", maintain_order="left_right"
    )
    folds = np.ravel([fold_enrichment(each, sizes) for each in counts])
    return table.with_columns(count=np.ravel(counts).astype(np.int64), fold=folds).fill_nan(None)


def _grid(**names: list[str]) -> pl.DataFrame:
    """Every pair of the two columns' names, the second running fastest."""
    slow, fast = (pl.Series(key, values, pl.String).to_frame() for key, values in names.items())
    return slow.join(fast, how="cross", maintain_order="left_right")

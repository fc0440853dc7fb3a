"""Opens a signal of any kind, and the files that say where to look at it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from genohmm.errors import InputError
from genohmm.io.bigwig import is_bigwig
from genohmm.io.chromosomes import shared_chromosomes
from genohmm.io.listed import File
from genohmm.io.reads import declared_lengths
from genohmm.methods.expression.coverage import Library, read_coverage, track_coverage
from genohmm.methods.expression.sites import Signal
from genohmm.model.checks import one_of
from genohmm.signal.spans import Spans

Normalisation: TypeAlias = Literal["none", "quantile", "sequence"]


class Labels(NamedTuple):
    """An annotation on a signal's axis, with overlaps collapsed."""

    exons: Spans
    genes: Spans | None
    """Whole transcripts; None for plain BED."""
    spliced_genes: Spans | None


def open_signal(
    path: File,
    minus: File | None,
    library: Library,
    columns: Sequence[str] | None,
    mismatch: Sequence[str] | None,
    normalise: Normalisation,
    probe_length: int | None,
    *,
    usual_columns: Sequence[str] = (),
) -> Signal:
    """By the file's content. `usual_columns` are read if none are chosen and the table has them."""
    path, kind = Path(path), _kind(Path(path), columns)
    one_of("library", library, get_args(Library))
    one_of("normalise", normalise, get_args(Normalisation))
    probe_options = columns or mismatch or probe_length or normalise != "none"
    for is_given, options, own_kind in [
        (minus, "--minus is", "a coverage track"),
        (library != "unstranded", "--library is", "aligned reads"),
        (probe_options, "--columns, --mismatch, --normalise and --probe-length are", "probes"),
    ]:
        if is_given and kind != own_kind:
            raise InputError.at(path, f"it holds {kind}, but {options} for {own_kind}")
    if kind == "aligned reads":
        return read_coverage(path, library)
    if kind == "a coverage track":
        return track_coverage(path, None if minus is None else Path(minus))
    from genohmm.io.probes import array_names
    from genohmm.methods.expression.probes import ProbeSignal

    if columns is None and usual_columns and set(usual_columns) <= set(array_names(path)):
        columns = usual_columns
    return ProbeSignal(path, columns, mismatch, normalise, probe_length)


def _kind(path: Path, columns: Sequence[str] | None) -> str:
    if is_bigwig(path):
        return "a coverage track"
    if declared_lengths(path):
        return "aligned reads"
    from genohmm.io.probes import is_probe_table

    return "probes" if is_probe_table(path, may_have_ends=bool(columns)) else "a coverage track"


def allowed_spans(signal: Signal, regions: File | None, exclude: File | None) -> Spans:
    """The `regions`, or everything, less what is in `exclude`."""
    allowed = signal.axis.whole()
    if regions is not None:
        allowed = read_spans(regions, signal)
        if not len(allowed & signal.measured):
            raise _apart(regions, "region", allowed, signal, signal.measured)
    if exclude is not None:
        allowed -= read_spans(exclude, signal)
        if not len(allowed & signal.measured):
            raise InputError.at(exclude, f"it excludes all of {signal.path} that was asked for")
    return allowed


def read_spans(path: File, signal: Signal, *, by_strand: bool = False) -> Spans:
    """A BED file's intervals, cut to the signal's chromosomes."""
    from genohmm.io.intervals import STRAND, read_bed

    intervals = read_bed(path, strand=STRAND) if by_strand else read_bed(path)
    names = intervals["chrom"].unique(maintain_order=True)
    shared_chromosomes(names, path, signal.axis.sizes, signal.path)
    return signal.axis.place(intervals) & signal.axis.whole()


def read_labels(path: File, signal: Signal, within: Spans) -> Labels:
    """Refuses an annotation that has no exon where the signal was measured."""
    from genohmm.io.annotation import read_annotation

    axis = signal.axis
    ends = dict(zip(axis.sizes, axis.whole().lengths[:: len(axis.strands)].tolist(), strict=True))
    annotation = read_annotation(path).on_genome(path, ends, signal.path)
    exons = axis.place(annotation.exons)
    if not np.any(exons.overlaps(within)):
        raise _apart(path, "exon", exons, signal, within)
    if not annotation.has_gene_models:
        return Labels(exons, None, None)
    spliced = annotation.transcripts.filter(annotation.transcripts["exons"] > 1)
    return Labels(exons, axis.place(annotation.transcripts), axis.place(spliced))


def _apart(path: File, thing: str, spans: Spans, signal: Signal, data: Spans) -> InputError:
    return InputError.at(
        path,
        f"no {thing} overlaps the data of {signal.path}: the {thing}s span "
        f"{signal.axis.extent(spans)}, and the data in use {signal.axis.extent(data)}",
    )

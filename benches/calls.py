"""Times the readers, writers and metrics, and the methods' calls that are not commands."""

import argparse
import inspect
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import genohmm as gh
import inputs as sets
from cases import CASES
from genohmm.demo.inputs.methylation import medip
from genohmm.io import (
    annotation,
    bigwig,
    bin_tables,
    binary,
    chromhmm_model,
    cytosines,
    gff,
    intervals,
    libraries,
    probes,
    reads,
    segmentation,
    sequences,
    tables,
    tracks,
)
from genohmm.methods import chromatin
from genohmm.metrics import (
    agreement,
    classification,
    enrichment,
    pairing,
    segments,
    similarity,
    validation,
)
from genohmm.signal.spans import Spans, Steps
from peers import read_plainly
from results import Timing, save
from timing import best_seconds, print_header

_UPDATES = 5
_VALUES = {"small": 10_000, "large": 2_000_000}
_STATES = {"small": 10, "large": 200}
ON_PARAMETERS = ["fold_enrichment", "scaled", "contiguous_blocks"]
"""Metrics whose cost does not grow with the data."""


class Call(NamedTuple):
    name: str
    ours: Callable[[], object]
    baseline: str
    theirs: Callable[[], object]


def _reader(function: Callable, path: str, *arguments: object, kind: str = "") -> Call:
    files = list(Path(path).iterdir()) if Path(path).is_dir() else [Path(path)]
    name = f"{function.__name__} {kind}".strip()
    return Call(
        name, lambda: function(path, *arguments), "reading", lambda: list(map(read_plainly, files))
    )


def _writer(function: Callable, rows: pl.DataFrame, *arguments: object) -> Call:
    return Call(
        function.__name__,
        lambda: function(Path("written"), rows, *arguments),
        "write_csv",
        lambda: rows.write_csv("written"),
    )


def _library() -> Iterator[Call]:
    def count_reads(path: str) -> object:
        return reads.count_reads([[path]], reads.genome_of([path], "chrom.sizes"), reads.Counting())

    yield _reader(count_reads, "reads.bam", kind="BAM")
    yield _reader(count_reads, "reads.bed", kind="BED")
    yield _reader(intervals.read_bed, "reads.bed")
    yield _reader(tables.read_table, "reads.bed", intervals.INTERVAL)
    rows = intervals.read_bed("reads.bed").drop("line")
    yield _writer(intervals.write_bed, rows)
    yield _writer(tables.write_table, rows)


def _annotations() -> Iterator[Call]:
    yield _reader(annotation.read_annotation, "genes.gtf")
    yield _reader(segmentation.read_segments, "segments.bed")
    exons = intervals.read_bed("coords/exon.bed").drop("line")
    yield _writer(gff.write_gff, exons.with_row_index("ID").with_columns(score=0), "exon")
    states = enrichment.StateMap(segmentation.read_segments("segments.bed"))
    features = enrichment.Features.of(exons)
    anchors = enrichment.Anchors.of(exons.with_columns(position="start", strand=pl.lit("+")))
    reading = _reader(segmentation.read_segments, "segments.bed")[2:]
    yield Call("StateMap.overlap", lambda: states.overlap(features), *reading)
    yield Call("StateMap.around", lambda: states.around(anchors, range(-2000, 2001, 200)), *reading)


def _binary() -> Iterator[Call]:
    reader = _reader(binary.read_binary, "binary")
    yield reader
    path = Path("binary/stem_chr1_binary.txt")
    table = bin_tables.read_bin_table(path, np.uint8)
    reading = "reading", lambda: read_plainly(path)
    yield Call("read_bin_table", lambda: bin_tables.read_bin_table(path, np.uint8), *reading)
    written = {Path("written"): table}
    yield Call("write_bin_tables", lambda: bin_tables.write_bin_tables(written), *reading)
    model = chromhmm_model.read_chromatin_model("models/model_10.txt")
    states = chromatin.segment(model, "binary")
    yield Call("borders", lambda: chromatin.borders(states), *reader[2:])


def _letters() -> Iterator[Call]:
    reader = _reader(sequences.read_genome, "genome.fa")
    yield reader
    entries = [(record.name, record.symbols) for record in sequences.read_genome("genome.fa")]
    yield Call("write_fasta", lambda: sequences.write_fasta(Path("written"), entries), *reader[2:])
    yield Call("count_words", lambda: [gh.count_words(s, 8) for _, s in entries], *reader[2:])


def _coverage() -> Iterator[Call]:
    reader = _reader(tracks.read_track, "rna.bw", kind="bigWig")
    yield reader
    sizes = bigwig.bigwig_sizes("rna.bw")
    values = bigwig.read_bigwig("rna.bw", list(sizes))

    def write() -> None:
        with bigwig.BigWigWriter("written", sizes) as track:
            for chrom, own in zip(sizes, values, strict=True):
                track.add(chrom, *own)

    yield Call("BigWigWriter", write, *reader[2:])


def _bin_counts() -> Iterator[Call]:
    def read_libraries(path: str) -> object:
        return libraries.read_libraries([[path]], reads.Counting(), False, None)

    yield _reader(tracks.read_track, "wt1.bedGraph", kind="bedGraph")
    yield _reader(read_libraries, "wt1.bedGraph")


def _probes() -> Iterator[Call]:
    yield _reader(probes.read_probes, "medip.tsv")


def _cpgs() -> Iterator[Call]:
    yield _reader(cytosines.read_cpgs, "CpG_report.txt")


FILES = [
    (sets.LIBRARY, _library),
    (sets.ANNOTATIONS, _annotations),
    (sets.BINARY, _binary),
    (sets.LETTERS, _letters),
    (sets.COVERAGE, _coverage),
    (sets.BIN_COUNTS, _bin_counts),
    (sets.MEDIP, _probes),
    (sets.CPGS, _cpgs),
]


def _metrics(n: int) -> Iterator[Call]:
    """A metric's input is in memory, so the baseline is one sort of as many numbers."""
    rng = np.random.default_rng(sets.SEED)
    scores, truth = rng.random(n), rng.random(n) < 0.3
    first, second = (Spans.of(*rng.integers(1, 200, 2 * n).cumsum().reshape(n, 2).T) for _ in "ab")
    states, posteriors = rng.integers(0, 10, (2, n)), rng.dirichlet(np.ones(10), (2, n // 10))
    arguments = {
        classification.roc_curve: (truth, scores),
        classification.auc: (truth, scores),
        classification.confusion: (truth, scores > 0.5),
        classification.match_points: (first.start, second.start, 20),
        segments.accuracy: (first, second),
        segments.length_statistics: (first,),
        segments.overlap: (first, second),
        segments.base_roc: (Steps(first.start, first.end, scores), second),
        agreement.state_flows: (*states, 10),
        agreement.posterior_flows: posteriors,
        validation.cross_validate: (n, 10, lambda seen: None, lambda _, block: scores[block]),
    }
    for function, own in arguments.items():
        yield Call(function.__name__, partial(function, *own), "argsort", scores.argsort)


def _comparisons(states: int) -> Iterator[Call]:
    """Of states with 40 marks. The baseline sorts a number for each pair of them."""
    rows = np.random.default_rng(sets.SEED).random((states, 40))
    distances = similarity.euclidean_distances(rows, rows)
    arguments = {
        similarity.correlations: (rows, rows),
        similarity.correlation_distances: (rows, rows),
        similarity.euclidean_distances: (rows, rows),
        similarity.short_path: (distances,),
        pairing.best_pairs: (distances,),
    }
    for function, own in arguments.items():
        yield Call(function.__name__, partial(function, *own), "argsort", distances.ravel().argsort)


def _updates(n: int) -> Iterator[Call]:
    """The chains of `chip call --method paper` and of `methylation call`."""
    if not find_spec("hmmlearn"):
        print("Skipped the EM updates: hmmlearn is not installed.", file=sys.stderr)
        return
    from hmmlearn.hmm import GaussianHMM

    def fit_peer(model: gh.HMM, x: np.ndarray) -> None:
        emission, is_joint = model.emission, x.shape[1] > 1
        options = {"n_iter": _UPDATES, "tol": -np.inf, "init_params": ""}
        kind = "full" if is_joint else "diag"
        peer = GaussianHMM(model.n_states, kind, implementation="scaling", **options)
        peer.startprob_, peer.transmat_ = model.start, model.transitions
        peer.means_ = emission.means.reshape(model.n_states, -1)
        peer.covars_ = emission.covariances if is_joint else emission.variances[:, None]
        peer.fit(x)

    binding = gh.HMM([0.99, 0.01], [[0.999, 0.001], [0.1, 0.9]], gh.Gaussian([0, 2], [1, 2.25]))
    for name, model in (("ChIP", binding), ("MeDIP", medip(1, 1)[2])):
        x = model.simulate(n, sets.SEED).observations.reshape(n, -1)
        yield Call(
            f"fit_em {name}, {_UPDATES} updates",
            partial(gh.fit_em, model, x, _UPDATES, 0, accelerate=False),
            "hmmlearn",
            partial(fit_peer, model, x),
        )


def public_functions() -> set[str]:
    """What the methods export, and the metrics."""
    names = set()
    for package in ("genohmm.methods", "genohmm.metrics"):
        for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
            module = import_module(found.name)
            for name in getattr(module, "__all__", vars(module)):
                value = getattr(module, name)
                if inspect.isfunction(value) and value.__module__.startswith(found.name):
                    names.add(name)
    return {name for name in names if not name.startswith("_")}


def timings(root: Path, size: str) -> Iterator[Timing]:
    def timed(calls: Iterator[Call], amount: str) -> Iterator[Timing]:
        for name, ours, baseline, theirs in calls:
            seconds = [best_seconds(call, 3, 0.5) for call in (ours, theirs)]
            yield Timing(name, amount, size, seconds[0], None, None, baseline, seconds[1])

    for inputs, calls in FILES:
        with chdir(inputs.folder(root, inputs.bases[size])):
            yield from timed(calls(), inputs.describe(inputs.bases[size]))
    for calls in (_metrics, _updates):
        yield from timed(calls(_VALUES[size]), f"{_VALUES[size]:,} values")
    yield from timed(_comparisons(_STATES[size]), f"{_STATES[size]} states")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=list(_VALUES), help="only this size")
    parser.add_argument("--save", action="store_true", help="keep the timings for the docs")
    parser.add_argument("--folder", type=Path, default=sets.FOLDER, help="for the inputs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header(*Timing._fields, "ours / baseline")
    rows = []
    for size in [options.size] if options.size else _VALUES:
        for timing in timings(options.folder.resolve(), size):
            timing.show()
            rows.append(timing)
    names = [row.name for row in rows]
    commands = [case.call.func.__name__ for case in CASES if case.call]
    if missing := public_functions().difference(names, commands, ON_PARAMETERS):
        sys.exit(f"benches/calls.py does not time: {', '.join(sorted(missing))}")
    if options.save:
        save("calls", rows, names)


if __name__ == "__main__":
    main()

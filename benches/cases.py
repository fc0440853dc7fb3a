"""Every command: its inputs, its words, the Python call that does the same, and its peer."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cyclopts import App

import inputs as sets
from genohmm.cli.main import native_app
from genohmm.compat import chromhmm
from genohmm.methods import chip, chromatin, differential, dna, expression, methylation, nucleosome
from inputs import Inputs
from peers import PYBIGTOOLS, Peer, agreement, program


class Case(NamedTuple):
    """It runs in the folder of its inputs. OUT in its `words` is an empty folder."""

    name: str
    inputs: Inputs
    words: str
    call: Callable[[], object] | None = None
    reads: str = ""
    """Patterns of the files that it reads."""
    peer: Peer | None = None
    finding: Callable[[Path, Path], str] | None = None
    """Compares the peer's output folder with ours."""
    is_slow: bool = False


def _native(
    words: str,
    inputs: Inputs,
    call: Callable[[], object] | None = None,
    reads: str = "",
    variant: str = "",
    **more: object,
) -> Case:
    name = " ".join([*words.split()[:2], variant]).strip()
    return Case(name, inputs, f"{words} --out OUT", call, reads, **more)


def _chromhmm(words: str, inputs: Inputs, variant: str = "", **more: object) -> Case:
    name = f"chromhmm {words.split()[0]} {variant}".strip()
    return Case(name, inputs, f"chromhmm {words}", peer=program(f"ChromHMM {words}"), **more)


def _learn_model(states: int, flags: str = "") -> Case:
    words = f"LearnModel -noautoopen -d -1 {flags} binary OUT {states} none"
    return _chromhmm(words, sets.SAMPLE, f"{states} {flags}", finding=agreement, is_slow=True)


def _count(k: int) -> Case:
    return _native(
        f"dna count genome.fa -k {k} --format npy",
        sets.LETTERS,
        partial(dna.count, "genome.fa", k),
        variant=f"-k {k}",
        peer=program(f"kmc -t2 -fm -b -ci1 -cs1000000000 -k{k} genome.fa OUT/kmc OUT"),
    )


MODEL, BINARY = "models/model_10.txt", "binary/*"
READS, MAP = "stem_*.bed neuron_*.bed", "true_nucleosomes.bed"
IP, INPUT = "ip1,ip2,ip3", "input1,input2,input3"
WT, KO = "wt1.bedGraph,wt2.bedGraph", "ko1.bedGraph,ko2.bedGraph"
BARE_LEARN_MODEL = "ChromHMM LearnModel -p 2 -nobrowser -noenrich -noimage -noautoopen"
IMPORT_NUMPY = Peer("import numpy", lambda *_: [sys.executable, "-c", "import numpy"], True)

CASES = [
    Case("--help", sets.NOTHING, "--help", peer=IMPORT_NUMPY),
    Case("completion", sets.NOTHING, "completion bash"),
    Case("demo", sets.NOTHING, "demo --out OUT"),
    _native(
        "chromatin binarize samples.tsv",
        sets.MARKED_READS,
        partial(chromatin.binarize, "samples.tsv"),
        READS,
    ),
    _native(
        "chromatin run samples.tsv --annotation genes.gtf --states 6",
        sets.MARKED_READS,
        partial(chromatin.run, "samples.tsv", annotation="genes.gtf", states=6),
        f"{READS} genes.gtf",
    ),
    _native(
        "chromatin changes run stem neuron",
        sets.MARKED_READS,
        partial(chromatin.changes, "run", "stem", "neuron"),
        READS,
    ),
    _native(
        "chromatin learn binary --states 10",
        sets.BINARY,
        partial(chromatin.learn, "binary", states=10),
        BINARY,
    ),
    _native(
        "chromatin learn binary --states 10 --no-report",
        sets.SAMPLE,
        partial(chromatin.learn, "binary", states=10),
        variant="--no-report",
        peer=program(f"{BARE_LEARN_MODEL} binary OUT 10 hg18"),
        is_slow=True,
    ),
    _native(
        "chromatin select binary --max-states 8",
        sets.BINARY,
        partial(chromatin.select, "binary", max_states=8),
        BINARY,
        "--max-states 8",
    ),
    _native(
        "chromatin select binary",
        sets.SAMPLE,
        reads=BINARY,
        is_slow=True,
    ),
    _native(
        f"chromatin segment {MODEL} binary",
        sets.BINARY,
        partial(chromatin.segment, MODEL, "binary"),
        BINARY,
    ),
    _native(
        f"chromatin compare {MODEL} models/model_6.txt models/model_8.txt",
        sets.MODELS,
        partial(chromatin.compare, MODEL, ["models/model_6.txt", "models/model_8.txt"]),
    ),
    _native(
        f"chromatin name {MODEL} --segments models/stem_10_segments.bed --annotation genes.gtf",
        sets.BINARY,
        partial(
            chromatin.name, MODEL, segments="models/stem_10_segments.bed", annotation="genes.gtf"
        ),
        "models/stem_10_segments.bed genes.gtf",
    ),
    _native(
        "chromatin enrich segments.bed --annotation genes.gtf",
        sets.ANNOTATIONS,
        partial(chromatin.enrich, "segments.bed", annotation="genes.gtf"),
        "segments.bed genes.gtf",
    ),
    _native(
        "dna segment bacterium.fa",
        sets.BACTERIUM,
        partial(dna.segment, "bacterium.fa"),
        "bacterium.fa",
    ),
    _native(
        "dna segment genome.fa --model dna/model.json",
        sets.NEW_GENOME,
        partial(dna.segment, "genome.fa", model="dna/model.json"),
        "genome.fa",
        "--model",
    ),
    *map(_count, (4, 8, 12)),
    Case("rhom", sets.BACTERIUM, "rhom -model model.txt -seq list.txt -em em.txt", reads="*.fa"),
    _native(
        "nucleosome call midpoints.bedGraph",
        sets.NUCLEOSOMES,
        partial(nucleosome.call, "midpoints.bedGraph"),
        "midpoints.bedGraph",
    ),
    _native(
        f"nucleosome train genome.fa --map {MAP}",
        sets.NUCLEOSOMES,
        partial(nucleosome.train, "genome.fa", MAP),
        f"genome.fa {MAP}",
    ),
    _native(
        f"nucleosome evaluate genome.fa --map {MAP} --test chr2",
        sets.NUCLEOSOMES,
        partial(nucleosome.evaluate, "genome.fa", MAP, test=["chr2"]),
        f"genome.fa {MAP}",
    ),
    _native(
        "nucleosome predict nucleosome/model.json genome.fa",
        sets.NEW_GENOME,
        partial(nucleosome.predict, "nucleosome/model.json", "genome.fa"),
        "genome.fa",
    ),
    _native(
        "expression train rna.bw --annotation genes.gtf",
        sets.COVERAGE,
        partial(expression.train, "rna.bw", "genes.gtf"),
        "rna.bw genes.gtf",
    ),
    _native(
        "expression train tiling.tsv --annotation genes.gtf",
        sets.TILING_ARRAY,
        partial(expression.train, "tiling.tsv", "genes.gtf"),
        "tiling.tsv genes.gtf",
        "PROBES",
    ),
    _native(
        "expression evaluate rna.bw --annotation genes.gtf",
        sets.COVERAGE,
        partial(expression.evaluate, "rna.bw", "genes.gtf"),
        "rna.bw genes.gtf",
    ),
    *(
        _native(
            "expression predict trained/model.json rna.bw --no-report",
            inputs,
            partial(expression.predict, "trained/model.json", "rna.bw"),
            variant="--no-report",
            peer=PYBIGTOOLS,
        )
        for inputs in (sets.COVERAGE, sets.BRAINSPAN)
    ),
    _native(
        f"chip call probes.tsv --treatment {IP} --control {INPUT}",
        sets.PROBES,
        partial(chip.call, "probes.tsv", treatment=IP, control=INPUT),
        "probes.tsv",
        "PROBES",
    ),
    _native(
        "chip call --treatment treatment.bed --control control.bed",
        sets.CHIP_READS,
        partial(chip.call, treatment="treatment.bed", control="control.bed"),
        "treatment.bed control.bed",
    ),
    _native(
        "diff call wt1.bedGraph ko1.bedGraph",
        sets.BIN_COUNTS,
        partial(differential.call, "wt1.bedGraph", "ko1.bedGraph"),
        "wt1.bedGraph ko1.bedGraph",
    ),
    _native(
        f"diff call {WT} {KO}",
        sets.BIN_COUNTS,
        partial(differential.call, WT, KO),
        "*.bedGraph",
        "A1,A2 B1,B2",
    ),
    _native(
        "methylation call medip.tsv --columns r1,r2",
        sets.MEDIP,
        partial(methylation.call, "medip.tsv", "r1,r2"),
        "medip.tsv",
    ),
    _native(
        "methylation strands CpG_report.txt",
        sets.CPGS,
        partial(methylation.strands, "CpG_report.txt"),
        "CpG_report.txt",
    ),
    _chromhmm("BinarizeBam chrom.sizes . bam.table OUT", sets.LIBRARY),
    _chromhmm("BinarizeBed chrom.sizes . bed.table OUT", sets.LIBRARY),
    _chromhmm("BinarizeSignal signal OUT", sets.LIBRARY),
    _chromhmm("MergeBinary parts OUT", sets.LIBRARY),
    _chromhmm(
        "LearnModel -noautoopen -d -1 -p 2 -r 3 binary OUT 10 none",
        sets.BINARY,
        "10 -p 2 -r 3",
        finding=agreement,
    ),
    *(_learn_model(states, flags) for states in (10, 25) for flags in ("", "-p 2")),
    _chromhmm(f"MakeSegmentation {MODEL} binary OUT", sets.BINARY, finding=agreement),
    _chromhmm(
        f"MakeSegmentation -printposterior {MODEL} binary OUT", sets.BINARY, "-printposterior"
    ),
    _chromhmm(f"EvalSubset {MODEL} binary models OUT/x 110010", sets.BINARY),
    _chromhmm("OverlapEnrichment segments.bed coords OUT/x", sets.ANNOTATIONS),
    _chromhmm("NeighborhoodEnrichment segments.bed anchors.txt OUT/x", sets.ANNOTATIONS),
    _chromhmm("MakeBrowserFiles segments.bed x OUT/x", sets.ANNOTATIONS),
    _chromhmm("ConvertGeneTable -l chrom.sizes -u OUT -v OUT genes.tsv x genome", sets.ANNOTATIONS),
    _chromhmm("CompareModels models/emissions_10.txt models OUT/x", sets.MODELS),
    _chromhmm(f"Reorder {MODEL} OUT", sets.MODELS),
    _chromhmm("StatePruning models OUT", sets.MODELS),
    _chromhmm("Version", sets.NOTHING),
]


def commands_without_a_case() -> list[str]:
    def leaves(app: App, *path: str) -> Iterator[tuple[str, ...]]:
        names = [name for name in app if not name.startswith("-")]
        yield from (leaf for name in names for leaf in leaves(app[name], *path, name))
        if not names:
            yield path

    every = [*leaves(native_app()), *(("chromhmm", name) for name in chromhmm.COMMANDS)]
    timed = [tuple(case.words.split()) for case in CASES]
    return [" ".join(c) for c in every if not any(words[: len(c)] == c for words in timed)]

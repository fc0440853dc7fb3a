"""The inputs of the timed commands and calls. All but the last two sets are simulated."""

import os
import shutil
import struct
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from genohmm.demo.inputs import (
    Simulation,
    chip,
    chromatin,
    diff,
    dna,
    expression,
    methylation,
    nucleosome,
)
from genohmm.io.sequences import write_fasta
from timing import GENOHMM, data_folder, process_cost

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from alignments import bam_header, bgzf_block

FOLDER = Path(__file__).parents[1] / "target/bench"
MB = 10**6
SEED = 2027  # not the default, with which the methods are developed
_READ_LENGTH = 50


class Inputs(NamedTuple):
    """Files that belong together, and the bases of their genome at each size that they have."""

    write: Callable[[Simulation], None]
    bases: dict[str, int]
    unit: str = "bases"
    bases_a_unit: float = 1
    is_real: bool = False

    def folder(self, root: Path, bases: int) -> Path:
        """Where the files are, once they are written."""
        folder = root.resolve() / f"{self.write.__name__}-{bases}"
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with chdir(folder):
                self.write(Simulation(_with_parents, bases, SEED))
            (folder / ".complete").touch()
        return folder

    def describe(self, bases: int) -> str:
        if not self.unit:
            return ""
        count = bases / self.bases_a_unit
        amount = f"{count / MB:,.4g}M" if count >= MB else f"{count / 1000:,.3g}k"
        return f"{amount} {self.unit}"

    @property
    def are_at_hand(self) -> bool:
        return not self.is_real or "GENOHMM_DATA" in os.environ


def _sizes(small: float, large: float, full: float | None = None) -> dict[str, int]:
    megabases = {"small": small, "large": large, "full": full}
    return {size: int(MB * amount) for size, amount in megabases.items() if amount}


def _with_parents(name: str) -> Path:
    Path(name).parent.mkdir(exist_ok=True)
    return Path(name)


def _genohmm(words: str) -> None:
    process_cost([*GENOHMM, *words.split()])


def _aside(simulation: Simulation, bases: int) -> Simulation:
    """Another genome, in `training/`, for the models that are applied to this one."""
    return Simulation(lambda name: _with_parents(f"training/{name}"), bases, simulation.seed())


def _places(simulation: Simulation, every: int) -> pl.DataFrame:
    """Sorted random `chrom`, `reference` (its index), `start` and `strand`."""
    rng, lengths = simulation.rng, np.array(list(simulation.sizes.values()))
    references = rng.integers(0, len(lengths), lengths.sum() // every)
    return pl.DataFrame(
        {
            "chrom": pl.Series(list(simulation.sizes)).gather(references),
            "reference": references,
            "start": rng.integers(0, lengths[references] - 60_000),
            "strand": pl.Series(["+", "-"]).gather(rng.integers(0, 2, len(references))),
        }
    ).sort("reference", "start")


def _write_bam(simulation: Simulation, reads: pl.DataFrame) -> None:
    """With random bases and a few quality values, so that it compresses like a real file."""
    layout = np.dtype(
        "<i4,<i4,<i4,u1,u1,<u2,<u2,<u2,<i4,<i4,<i4,<i4,S10,<u4,"
        f"({_READ_LENGTH // 2},)u1,({_READ_LENGTH},)u1"
    )
    rng, count = simulation.rng, 100_000
    fixed = struct.pack("<iii", layout.itemsize - 4, 0, 0)
    fixed += struct.pack("<BBHHHiiii", 10, 30, 4680, 1, 0, _READ_LENGTH, -1, -1, 0)
    records = np.frombuffer(bytearray(fixed.ljust(layout.itemsize, b"\0") * count), layout)
    records["f12"], records["f13"] = np.arange(10**8, 10**8 + count).astype("S9"), _READ_LENGTH << 4
    pairs = [16 * a + b for a in (1, 2, 4, 8) for b in (1, 2, 4, 8)]
    records["f14"] = rng.choice(pairs, records["f14"].shape)
    records["f15"] = rng.choice([37, 25, 11], records["f15"].shape, p=[0.9, 0.07, 0.03])
    with Path("reads.bam").open("wb") as file:
        file.write(bgzf_block(bam_header(simulation.sizes)))
        for part in reads.iter_slices(count):
            own = records[: part.height]
            own["f1"], own["f2"] = part["reference"], part["start"]
            own["f7"] = 16 * (part["strand"] == "-").to_numpy()
            for first in range(0, part.height, 500):
                file.write(bgzf_block(own[first : first + 500].tobytes(), level=1))
        file.write(bgzf_block(b""))


def nothing(simulation: Simulation) -> None:
    pass


def library(simulation: Simulation) -> None:
    """One library as BAM and as BED, and what binarising each gives."""
    reads = _places(simulation, 300)
    _write_bam(simulation, reads)
    end = pl.col("start") + _READ_LENGTH
    bed = reads.select("chrom", "start", end=end, name=pl.lit("N"), score=0, to="strand")
    simulation.append("reads.bed", bed)
    for kind in ("bam", "bed"):
        Path(f"{kind}.table").write_text(f"cell\t{kind}\treads.{kind}\n")
        _genohmm(f"chromhmm Binarize{kind} -t signal chrom.sizes . {kind}.table parts/{kind}")


def annotations(simulation: Simulation) -> None:
    """Segments of 15 states, and features in the numbers and lengths of RefSeq's."""
    start, sizes = pl.col("start"), simulation.sizes
    borders = _places(simulation, 4300).select("chrom", start // 200 * 200)
    borders = borders.unique(maintain_order=True)
    segments = borders.with_columns(
        start=pl.when(pl.col("chrom").is_first_distinct()).then(0).otherwise(start),
        end=start.shift(-1).over("chrom").fill_null(pl.col("chrom").replace_strict(sizes)),
        state="E" + pl.Series(simulation.rng.integers(1, 16, borders.height)).cast(pl.String),
    )
    simulation.append("segments.bed", segments)
    sets = {"cpg": (107, 760), "exon": (13, 300), "gene": (100, 55_000), "tes": (100, 1)}
    for name, (kb, length) in (sets | {"tss": (100, 1), "tss2kb": (100, 4001)}).items():
        rows = _places(simulation, 1000 * kb).select("chrom", start, end=start + length)
        simulation.append(f"coords/{name}.bed", rows)
    simulation.append("anchors.txt", _places(simulation, 100_000).drop("reference"))
    genes = _places(simulation, 43_000)
    exons = [pl.concat_list(start + 5000 * n + end for n in range(10)) for end in (0, 300)]
    table = genes.select(
        *(pl.lit(0).alias(name) for name in ("bin", "name")),
        *("chrom", "strand", start, (start + 45_300).alias("end")),
        *(pl.lit(10).alias(name) for name in ("cds_start", "cds_end", "exons")),
        *(e.cast(pl.List(pl.String)).list.join(",").alias(str(n)) for n, e in enumerate(exons)),
    )
    simulation.append("genes.tsv", table)
    rows = genes.with_row_index("gene").with_columns(start=exons[0]).explode("start")
    simulation.append_exons(rows.with_columns(end=start + 300))


def marked_reads(simulation: Simulation) -> None:
    chromatin.write_reads(simulation)
    _genohmm("chromatin run samples.tsv --states 6 --no-report --out run")


def binary(simulation: Simulation) -> None:
    chromatin.write_binary(simulation)
    Path("binary").mkdir()
    for path in Path().glob("*_binary.txt"):
        path.rename(Path("binary", path.name))
    for states in (6, 8, 10):
        _genohmm(f"chromhmm LearnModel -r 10 -nobrowser -noimage binary models {states} none")


def bacterium(simulation: Simulation) -> None:
    dna.write_genome(simulation)
    Path("model.txt").write_text("model: 2\nnstate: 3\n")
    Path("list.txt").write_text("bacterium.fa\n")
    Path("em.txt").write_text("niter: 20\nnb_sel: 3\nniter_sel: 10\n")


def random_letters(simulation: Simulation) -> None:
    """Uniform letters spread over a table of counts as widely as letters can."""
    draw, sizes = simulation.rng.integers, simulation.sizes.items()
    write_fasta(Path("genome.fa"), ((chrom, draw(0, 4, n, np.int8)) for chrom, n in sizes))


def nucleosomes(simulation: Simulation) -> None:
    nucleosome.write_nucleosomes(simulation)


def new_genome(simulation: Simulation) -> None:
    """A sequence, and models of DNA and of nucleosomes that were trained on another."""
    random_letters(simulation)
    nucleosome.write_nucleosomes(_aside(simulation, 200_000))
    genome, quick = "training/genome.fa", "--no-report --out"
    _genohmm(f"dna segment {genome} --states 3 --order 2 {quick} dna")
    _genohmm(f"nucleosome train {genome} --map training/true_nucleosomes.bed {quick} nucleosome")


def coverage(simulation: Simulation) -> None:
    expression.write_expression(simulation, probes=False)
    _genohmm("expression train rna.bw --annotation genes.gtf --no-report --out trained")


def tiling_array(simulation: Simulation) -> None:
    expression.write_expression(simulation)


def chromhmm_sample(simulation: Simulation) -> None:
    Path("binary").mkdir()
    for path in (data_folder() / "chip_seq").glob("*_chr11_binary.txt.gz"):
        shutil.copy(path, "binary")


def brainspan(simulation: Simulation) -> None:
    folder = data_folder() / "transcription"
    shutil.copy(folder / "brainspan_HSB113_AMY_chr21.bw", "rna.bw")
    shutil.copy(folder / "hg19_chr21_refseq_exons.bed.gz", "exons.bed.gz")
    _genohmm("expression train rna.bw --annotation exons.bed.gz --no-report --out trained")


NOTHING = Inputs(nothing, {"small": MB}, unit="")
LIBRARY = Inputs(library, _sizes(30, 900, 3000), "reads", 300)
ANNOTATIONS = Inputs(annotations, _sizes(30, 3000), "segments", 4300)
MARKED_READS = Inputs(marked_reads, _sizes(2, 50), "bins", 100)
BINARY = Inputs(binary, _sizes(2, 100, 1500), "bins", 100)
MODELS = Inputs(binary, {"small": 2 * MB}, unit="")
BACTERIUM = Inputs(bacterium, _sizes(0.1, 2))
LETTERS = Inputs(random_letters, _sizes(2, 200, 1000))
NUCLEOSOMES = Inputs(nucleosomes, _sizes(0.1, 1))
NEW_GENOME = Inputs(new_genome, _sizes(0.1, 10, 250))
COVERAGE = Inputs(coverage, _sizes(0.6, 20, 250))
TILING_ARRAY = Inputs(tiling_array, _sizes(0.2, 3), "probes", 10)
PROBES = Inputs(chip.write_probes, _sizes(2.25, 225), "probes", 45)
CHIP_READS = Inputs(chip.write_reads, _sizes(5, 500, 3000), "bins", 200)
BIN_COUNTS = Inputs(diff.write_counts, _sizes(30, 3000), "bins", 1000)
MEDIP = Inputs(methylation.write_medip, _sizes(5, 500), "probes", 100)
CPGS = Inputs(methylation.write_cpg_report, _sizes(3, 300, 2800), "CpGs", 100)
SAMPLE = Inputs(chromhmm_sample, {"large": 1_344_522}, "real bins", is_real=True)
BRAINSPAN = Inputs(brainspan, {"large": 48_129_895}, "real bases", is_real=True)

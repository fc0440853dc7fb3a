"""Peak memory on chromosomes and genomes, simulated from models that are fitted to real data.

Name the parts to run; all of them take ten CPU minutes and 10 GB of temporary files.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import genohmm as gh
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.sequences import decode, read_genome
from genohmm.methods import dna, expression, nucleosome
from timing import GENOHMM, cpu_cost, data_folder, print_header, print_row

MB = 10**6
CHROMOSOME = 250  # Mb
# As long as the human chromosomes, in Mb.
GENOME = [250, 243, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133]
GENOME += [114, 107, 102, 90, 83, 80, 59, 64, 47, 51, 156, 57]
GAP_SHARE = 0.07  # chromosome 1 has a run of 18 million N


def measure(name: str, work: Path, *arguments: object) -> Path:
    """Runs a command with its report, and returns its folder."""
    cost = cpu_cost([*GENOHMM, *arguments, "--out", work / "out"])
    print_row(name, f"{cost.megabytes * 2**20 / MB:,.0f}", f"{cost.seconds:.1f}")
    return work / "out"


def write_genome(path: Path, letters: str, sizes: list[int]) -> Path:
    """Chromosomes of so many Mb that repeat `letters`, each with a gap in its middle."""
    unit = np.frombuffer(letters.encode(), np.uint8)
    with path.open("wb") as file:
        for number, size in enumerate(sizes, 1):
            bases = np.resize(unit, size * MB)
            bases[size * MB // 2 :][: int(GAP_SHARE * size * MB)] = ord("N")
            lines = np.pad(bases.reshape(-1, 100), [(0, 0), (0, 1)], constant_values=ord("\n"))
            file.writelines([f">chr{number}\n".encode(), lines.data])
    return path


def bacillus_letters(work: Path, **shape: object) -> str:
    """Also saves the model that they come from."""
    genome = data_folder() / "genomes/bsubtilis_168.fa.gz"
    model = dna.segment(genome, order=2, starts=1, **shape).model
    model.save(work / "model.json")
    return decode(model.simulate(25 * MB, 1).observations)


def dna_chromosome(work: Path) -> None:
    genome = write_genome(work / "a.fa", bacillus_letters(work, states=4), [CHROMOSOME])
    for flags in ["--states 4 --order 2", "--states 4 --order 3 --paired"]:
        measure(f"dna segment {flags}, 250 Mb", work, "dna", "segment", genome, *flags.split())


def dna_genome(work: Path) -> None:
    """Its positions pass 2^31, so the results are also checked for overflow."""
    genome = write_genome(work / "a.fa", bacillus_letters(work, states=4), GENOME)
    out = measure("dna count -k 11, 3 Gb", work, "dna", "count", genome, "-k", 11)
    known = sum(size * MB - int(GAP_SHARE * size * MB) for size in GENOME)
    assert json.loads((out / "summary.json").read_text())["words"] == known - 20 * len(GENOME)
    measure("dna count --per-record, 3 Gb", work, "dna", "count", genome, "-k", 6, "--per-record")
    segment = ["dna", "segment", genome, "--model", work / "model.json"]
    out = measure("dna segment --model, 3 Gb", work, *segment)
    columns = ["chrom", "start", "end", "state", "score", "strand"]
    rows = pl.read_csv(out / "segments.bed", separator="\t", has_header=False, new_columns=columns)
    covered = rows.group_by("chrom").agg((pl.col("end") - pl.col("start")).sum())
    assert dict(covered.rows()) == {f"chr{n}": size * MB for n, size in enumerate(GENOME, 1)}
    # Every chromosome starts with the same 20 Mb.
    alike = rows.filter(pl.col("end") < 20 * MB).group_by("start", "end", "state").len()
    assert (alike["len"] == len(GENOME)).all()


def nucleosomes(work: Path) -> None:
    data = data_folder() / "nucleosome"
    yeast = data / "sacCer3_chrI_III_VI.fa.gz"
    trained = nucleosome.train(yeast, data / "lee2007_ndr.bed.gz", depleted=True)
    trained.model.save(work / "model.json")
    letters = "".join(decode(record.symbols) for record in read_genome(yeast))
    for count in (1, 3):
        genome = write_genome(work / "a.fa", letters, [CHROMOSOME] * count)
        predict = ["nucleosome", "predict", work / "model.json", genome]
        measure(f"nucleosome predict, {count} x 250 Mb", work, *predict)


def coverage(work: Path) -> None:
    """Of chromosomes whose depth changes every 10 bases."""
    data = data_folder() / "transcription"
    real = data / "brainspan_HSB113_AMY_chr21.bw", data / "hg19_chr21_refseq_exons.bed.gz"
    expression.train(*real).model.save(work / "model.json")
    depth = np.random.default_rng(1).poisson(2, CHROMOSOME * MB // 10).astype(np.float32)
    starts = 10 * np.arange(len(depth))
    rows = pl.select(chrom=pl.lit("chr1"), start=starts, end=starts + 10, depth=depth)
    rows.write_csv(work / "a.bedGraph", separator="\t", include_header=False)
    predict = ["expression", "predict", work / "model.json"]
    measure("expression predict, bedGraph, 250 Mb", work, *predict, work / "a.bedGraph")
    for count in (1, 3):
        sizes = {f"chr{number + 1}": CHROMOSOME * MB for number in range(count)}
        with BigWigWriter(work / "a.bw", sizes) as track:
            for chrom in sizes:
                track.add_bins(chrom, depth, step=10)
        measure(f"expression predict, bigWig, {count} x 250 Mb", work, *predict, work / "a.bw")


def many_positions(_: Path) -> None:
    """One update on more than 2^31 positions, against the counts that it must find."""
    length, sequences = 1 << 22, 520
    x = np.zeros(length * sequences, np.int8)
    x[length - 1 :: length] = 1
    model = gh.HMM([1], [[1]], gh.Categorical([[0.5, 0.5]]))
    fit = gh.fit_em(model, x, 1, 0, False, lengths=[length] * sequences)
    np.testing.assert_allclose(fit.model.emission.probs, [[1 - 1 / length, 1 / length]], rtol=1e-9)
    np.testing.assert_allclose(fit.history[0], len(x) * np.log(0.5), rtol=1e-9)
    print_row(f"fit_em on {fit.positions:,} positions: right", "", "")


if __name__ == "__main__":
    parts = (dna_chromosome, dna_genome, nucleosomes, coverage, many_positions)
    every = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(every)}; by default all")
    print_header("Command", "Peak MB (10^6 bytes)", "CPU seconds")
    for name in parser.parse_args().parts or every:
        with tempfile.TemporaryDirectory() as folder:
            every[name](Path(folder))

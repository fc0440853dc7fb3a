"""How far border intervals and `chromatin changes` can be trusted."""

import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from genohmm.cli.main import main
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.reads import Counting, count_reads, genome_of
from genohmm.methods import chromatin
from genohmm.methods.chromatin.doubt import ABSENT, borders_in
from genohmm.model.data import Coded
from genohmm.signal.binarization import Threshold, call_bins
from genohmm.signal.regions import true_runs

DATA = Path(os.environ["GENOHMM_DATA"]) / "chip_seq"
SEED = 3
REMOVED_SHARE = 0.3
LONG_BINS = 10


def border_coverage():
    """A model learned on one simulated chromosome, applied to another."""
    truth = true_model()
    (_, training), (states, rows) = (truth.simulate(200_000, seed=seed) for seed in (1, 2))
    first, second = (
        BinaryMarks((MarkedChromosome("C", "chr1", MARKS, Coded.of(each.astype(np.uint8))),))
        for each in (training, rows)
    )
    model = chromatin.learn(first, states=truth.n_states).model
    alike = abs(truth.emission.probs[:, None] - model.emission.probs).sum(axis=2).argmin(axis=1)
    result = chromatin.segment(model, second)
    table = chromatin.borders(result)
    true = borders_in(alike[states], result.chromosomes[0], 200)
    covered = ((table["low"] <= 200 * true) & (table["high"] >= 200 * true)).sum()
    print(
        f"{table.height:,} simulated borders: coverage {covered / table.height:.1%}, "
        f"mass {table['mass'].mean():.1%}; of those that exist, {covered / sum(true != ABSENT):.1%}"
        f" and {table['mass'].sum() / table['support'].sum():.1%}"
    )


def k562_counts():
    files = {mark: DATA / f"K562_{mark}.bam" for mark in ("H3K4me3", "H3K36me3", "Input")}
    genome = genome_of(files.values()).select(["chr1"])
    pools = count_reads([[file] for file in files.values()], genome, Counting())
    return {m: p.counts["chr1"][112_500:125_000] for m, p in zip(files, pools, strict=True)}


def roadmap_counts():
    table = pl.read_csv(DATA / "roadmap_E116_E123_counts_200bp.tsv.gz", separator="\t")
    marks = table.filter(epigenome="E123").select(pl.col("^H3.*$"), "Input")
    return {column.name: column.to_numpy() for column in marks}


def enriched_regions(counts, control):
    """Runs of three or more called bins, across gaps of one."""
    called = call_bins({"c": counts}, {"c": control}, Threshold())["c"] == 1
    called[1:-1] |= called[:-2] & called[2:]
    runs = true_runs(called)
    return runs.select(runs.lengths >= 3)


def run_on(samples, folder):
    rows = ["sample,mark,file,control"]
    for sample, marks in samples.items():
        for mark, counts in marks.items():
            starts = 200 * np.repeat(np.arange(len(counts)), counts)
            reads = pl.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 50})
            reads.write_csv(folder / f"{sample}_{mark}.bed", separator="\t", include_header=False)
            if mark != "Input":
                rows.append(f"{sample},{mark},{sample}_{mark}.bed,{sample}_Input.bed")
    (folder / "sheet.csv").write_text("\n".join(rows))
    options = ["--center", "--draws", "0", "--no-report", "--quiet", "--out", str(folder / "out")]
    assert main(["chromatin", "run", str(folder / "sheet.csv"), *options]) == 0
    return folder / "out"


def without_some(mark, seen, sample, rng):
    """`sample` with background counts in some of the regions where `seen` has the mark."""
    regions = enriched_regions(seen[mark], seen["Input"])
    count = len(regions.first)
    chosen = regions.select(rng.permutation(count) < REMOVED_SHARE * count)
    background, counts = np.delete(sample[mark], regions.positions()), sample[mark].copy()
    counts[chosen.positions()] = rng.choice(background, chosen.lengths.sum())
    return chosen, sample | {mark: counts}


def change_rates(name, full, seed):
    """Thinning each bin's count is drawing reads at random. All samples share one run."""
    rng = np.random.default_rng(seed)
    half, quarter = ({m: rng.binomial(c, p) for m, c in full.items()} for p in (0.5, 0.25))
    rest = {mark: full[mark] - half[mark] for mark in full}
    samples, removed = {"full": full, "half": half, "rest": rest, "quarter": quarter}, {}
    for mark in ("H3K4me3", "H3K36me3"):
        for one, other in (("full", "full"), ("half", "rest")):
            own = f"{other}_less_{mark}"
            removed[one, own], samples[own] = without_some(mark, samples[one], samples[other], rng)
    with tempfile.TemporaryDirectory() as folder:
        run = run_on(samples, Path(folder))
        for sides in (("half", "rest"), ("full", "quarter")):
            print(name, seed, *sides, f"{chromatin.changes(run, *sides).changed_share:.3%} of bins")
        for sides, chosen in removed.items():
            found = chromatin.changes(run, *sides).regions
            starts, ends = (found[edge].to_numpy() // 200 for edge in ("start", "end"))
            touches = (starts < chosen.stop[:, None]) & (ends > chosen.first[:, None])
            hits, strays = touches.any(axis=1), (~touches.any(axis=0)).sum()
            long = hits[chosen.lengths >= LONG_BINS]
            tally = f"{hits.sum()} of {len(hits)} found, {long.sum()} of {len(long)} long ones"
            of_state = (touches & (found["change"] == "state").to_numpy()).any(axis=1).sum()
            print(name, seed, *sides, f"{tally}, {of_state} by state; {strays} calls elsewhere")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    border_coverage()

    change_rates("K562 reads", k562_counts(), SEED)
    change_rates("Roadmap table", roadmap_counts(), SEED)

"""For each method: its simulated inputs, and the commands that show it on them."""

from collections.abc import Callable
from typing import NamedTuple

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


class Tour(NamedTuple):
    bases: int
    writers: tuple[Callable[[Simulation], None], ...]
    commands: tuple[str, ...]


TOURS = {
    "chromatin": Tour(
        4_000_000,
        (chromatin.write_reads,),
        (
            "chromatin run samples.tsv --annotation genes.gtf --states 6 --out states",
            "chromatin changes states stem neuron --out changes",
        ),
    ),
    "dna": Tour(400_000, (dna.write_genome,), ("dna segment bacterium.fa --out regions",)),
    "nucleosome": Tour(
        200_000,
        (nucleosome.write_nucleosomes,),
        (
            "nucleosome call midpoints.bedGraph --sizes chrom.sizes --out calls",
            "nucleosome evaluate genome.fa --map calls/segments.bed --test chr2 --out scores",
        ),
    ),
    "expression": Tour(
        600_000,
        (expression.write_expression,),
        ("expression train rna.bw --annotation genes.gtf --out trained",),
    ),
    "chip": Tour(
        2_000_000,
        (chip.write_probes, chip.write_reads),
        (
            "chip call probes.tsv --treatment ip1,ip2 --control input1,input2 --out array",
            "chip call --treatment treatment.bed --control control.bed --out peaks",
        ),
    ),
    "diff": Tour(
        10_000_000,
        (diff.write_counts,),
        ("diff call wt1.bedGraph,wt2.bedGraph ko1.bedGraph,ko2.bedGraph --out changes",),
    ),
    "methylation": Tour(
        1_000_000,
        (methylation.write_medip, methylation.write_cpg_report),
        (
            "methylation call medip.tsv --columns r1,r2 --out levels",
            "methylation strands CpG_report.txt --out strands",
        ),
    ),
}

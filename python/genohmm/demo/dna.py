"""Segments a real genome: phage lambda (NCBI RefSeq NC_001416.1)."""

from pathlib import Path

from genohmm.methods.dna.segmentation import Segmentation, segment
from genohmm.progress import Progress, silent
from genohmm.report.dna import write_segmentation as write

__all__ = ["LAMBDA", "run", "write"]

LAMBDA = Path(__file__).with_name("lambda.fa.gz")


def run(*, seed: int = 1, progress: Progress = silent) -> Segmentation:
    """What `genohmm dna segment` does with no flags."""
    return segment(LAMBDA, seed=seed, progress=progress)

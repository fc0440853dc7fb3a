"""`expression evaluate` on the upper part of BrainSpan's chr21."""

import tempfile
import warnings
from pathlib import Path

from genohmm.methods import expression
from timing import data_folder, print_header, print_row

DATA = data_folder() / "transcription"
EXONS = DATA / "hg19_chr21_refseq_exons.bed.gz"
SAMPLES = {
    "HSB113": DATA / "brainspan_HSB113_AMY_chr21.bw",
    "HSB114": DATA / "brainspan_HSB114_A1C_chr21.bw",
}
CHR21, SPLIT = 48_129_895, 38_000_000


def accuracy(folder: Path) -> None:
    above = folder / "above.bed"
    above.write_text(f"chr21\t{SPLIT}\t{CHR21}\n")
    measures = ["base_f1", "segment_f1", "base_sensitivity", "segment_sensitivity"]
    measures += ["border_sensitivity", "base_novel", "segment_novel"]
    print_header("Sample", "Method", *measures)
    for sample, path in SAMPLES.items():
        for method in ("default", "paper"):
            metrics = expression.evaluate(path, EXONS, test_regions=above, method=method).metrics
            model, baseline = metrics.select(measures).rows()
            print_row(sample, method, *(f"{value:.3f}" for value in model))
        print_row(sample, "threshold", *(f"{value:.3f}" for value in baseline))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        accuracy(Path(name))

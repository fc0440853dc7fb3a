"""`genohmm expression`: accuracy on BrainSpan chr21, speed against pybigtools, and memory.

Arguments choose among `accuracy`, `speed`, `growth` and `memory`; by default all run.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from genohmm.io.bigwig import BigWigWriter, read_bigwig
from genohmm.io.intervals import read_bed, write_bed
from genohmm.methods import expression
from genohmm.report.expression import write_prediction
from genohmm.report.folder import OutputFolder
from timing import GENOHMM, best_seconds, data_folder, print_header, print_row, process_cost

DATA = data_folder() / "transcription"
EXONS = DATA / "hg19_chr21_refseq_exons.bed.gz"
SAMPLES = {
    "HSB113": DATA / "brainspan_HSB113_AMY_chr21.bw",
    "HSB114": DATA / "brainspan_HSB114_A1C_chr21.bw",
}
SIGNAL, CHR21, SPLIT = SAMPLES["HSB113"], 48_129_895, 38_000_000

# Reads the input and writes the output, whose rows it has ready.
PEER = """
import array, pybigtools
records = list(pybigtools.open({signal!r}).records("chr21"))
starts, ends, values = (array.array(kind, open({rows!r} + kind, "rb").read()) for kind in "Iif")
rows = (("chr21", *row) for row in zip(starts, ends, values))
pybigtools.open({rows!r} + ".bw", "w").write({{"chr21": {size}}}, rows)
"""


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


def trained(folder: Path) -> Path:
    if not (model := folder / "model.json").exists():
        expression.train(SIGNAL, EXONS).model.save(model)
    return model


def command(*arguments: object, out: Path) -> list[object]:
    return [*GENOHMM, "expression", *arguments, "--no-report", "--out", out]


def speed(folder: Path) -> None:
    model, out = trained(folder), folder / "calls"

    def predict() -> None:
        with OutputFolder(out, report=False) as results:
            write_prediction(expression.predict(model, SIGNAL), results)

    ours = best_seconds(predict)
    for kind, column in zip("Iif", read_bigwig(out / "posterior.bw", ["chr21"])[0], strict=True):
        column.tofile(folder / f"rows{kind}")
    peer = PEER.format(signal=str(SIGNAL), rows=str(folder / "rows"), size=CHR21)
    whole = [command("predict", model, SIGNAL, out=folder / "cli"), [sys.executable, "-c", peer]]
    print_header("predict", "genohmm", "pybigtools", "Ratio")
    for name, (first, second) in {
        "in Python": (ours, best_seconds(partial(exec, peer, {}))),
        "whole process": [min(process_cost(c).seconds for _ in range(5)) for c in whole],
    }.items():
        print_row(name, f"{first:.3f} s", f"{second:.3f} s", f"{first / second:.1f}")


def growth(folder: Path) -> None:
    """On copies of chr21, end to end."""
    start, end, value = read_bigwig(SIGNAL, ["chr21"])[0]
    exons, signal, annotation = read_bed(EXONS), folder / "long.bw", folder / "long.bed"
    print_header("Length", "train", "predict")
    for copies in (1, 2, 5):
        shifts = CHR21 * np.arange(copies)
        with BigWigWriter(signal, {"chr21": copies * CHR21}) as track:
            for shift in shifts:
                track.add("chr21", start + shift, end + shift, value)
        rows, moved = np.tile(np.arange(exons.height), copies), np.repeat(shifts, exons.height)
        copied = exons[rows]
        write_bed(annotation, copied.with_columns(copied["start"] + moved, copied["end"] + moved))
        out = folder / f"trained{copies}"
        costs = [
            process_cost(command("train", signal, "--annotation", annotation, out=out)),
            process_cost(command("predict", out / "model.json", signal, out=out / "calls")),
        ]
        print_row(f"{copies * CHR21 / 1e6:.0f} Mb", *(f"{s:.2f} s, {m:.0f} MB" for s, m in costs))


def memory(folder: Path) -> None:
    """On a simulated chromosome of 250 Mb whose depth changes every 10 bases."""
    depth = np.random.default_rng(1).poisson(2, 25_000_000).astype(np.float32)
    with BigWigWriter(folder / "dense.bw", {"dense": 10 * len(depth)}) as track:
        track.add_bins("dense", depth, step=10)
    cost = process_cost(command("predict", trained(folder), folder / "dense.bw", out=folder / "d"))
    print(f"\npredict on 250 Mb, covered throughout: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (accuracy, speed, growth, memory)}
    with tempfile.TemporaryDirectory() as name:
        for part in sys.argv[1:] or parts:
            parts[part](Path(name))

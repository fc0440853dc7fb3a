import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pybigtools
import pytest

import genohmm as gh
import transcription as sim
from alignments import write_bam
from genohmm.cli.main import main
from genohmm.methods import expression
from genohmm.methods.expression import examples, sites


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A model from one simulated sample, and another sample with other genes."""
    folder, rng = tmp_path_factory.mktemp("coverage"), np.random.default_rng(1)
    genes, size = sim.simulate_genes(45, rng)
    depth = sim.depth_of(sim.simulate_reads(genes, size, rng), size)
    signal = sim.write_bedgraph(folder / "first.bg", depth)
    gtf = sim.write_gtf(folder / "genes.gtf", genes)
    assert run("train", signal, "--annotation", gtf, "--out", folder / "trained") == 0
    others, size = sim.simulate_genes(30, rng)
    reads = sim.simulate_reads(others, size, rng)
    depth = sim.depth_of(reads, size)
    return SimpleNamespace(
        first=signal,
        gtf=gtf,
        trained=folder / "trained",
        model=folder / "trained" / "model.json",
        genes=others,
        size=size,
        reads=reads,
        depth=depth,
        signal=sim.write_bedgraph(folder / "second.bg", depth),
        truth=sim.expressed_bases(others, size),
    )


def run(*arguments):
    return main(["expression", *map(str, arguments), "--quiet"])


def write_bigwig(path, bedgraph, size):
    rows = pl.read_csv(bedgraph, separator="\t", has_header=False).rows()
    pybigtools.open(str(path), "w").write({"c1": size, "empty": 99}, iter(rows))
    return path


def test_a_new_sample_is_called_to_the_base(study):
    segments = expression.predict(study.model, study.signal).segments
    assert sim.f1(sim.called_bases(segments, study.size), study.truth) > 0.98
    splice_sites = [start for g in study.genes if g.is_expressed for start, _ in g.exons[1:]]
    assert np.isin(splice_sites, segments["start"]).mean() > 0.95


def test_training_reports_silent_genes(study):
    assert (study.trained / "doubted.bed").read_text().count("silent_exon") >= 55  # of 60
    assert "Doubted labels" in (study.trained / "report.html").read_text()
    assert gh.load(study.model).names == ("N0", "E0")


@pytest.mark.parametrize("scale", [0.037, -1000])
def test_the_scale_of_coverage_has_no_effect(study, tmp_path, scale):
    scaled = sim.write_bedgraph(tmp_path / "scaled.bg", study.depth * scale)
    ours, theirs = (expression.predict(study.model, path) for path in (study.signal, scaled))
    assert theirs.signal.unit == pytest.approx(abs(scale))
    assert theirs.signal.read_length == sim.READ
    called = [sim.called_bases(result.segments, study.size) for result in (ours, theirs)]
    assert sim.f1(*called) > 0.999


def test_blocks_have_no_effect(study, monkeypatch):
    whole = expression.predict(study.model, study.signal).segments
    monkeypatch.setattr(sites, "BLOCK", 16_000)
    parts = expression.predict(study.model, study.signal).segments
    assert parts.drop("posterior").equals(whole.drop("posterior"))
    np.testing.assert_allclose(parts["posterior"], whole["posterior"], atol=1e-3)


@pytest.mark.parametrize(("library", "plus"), [("forward", "+"), ("reverse", "-")])
def test_stranded_reads(study, tmp_path, library, plus):
    bam = write_bam(tmp_path / "rna.bam", {"c1": study.size}, study.reads)
    segments = expression.predict(study.model, bam, library=library).segments
    truth = sim.expressed_bases(study.genes, study.size, plus)
    assert sim.f1(sim.called_bases(segments, study.size, "+"), truth) > 0.95


def test_a_track_for_each_strand(study, tmp_path):
    plus, minus = (
        sim.write_bedgraph(
            tmp_path / f"{flag}.bg",
            sim.depth_of([read for read in study.reads if read.flag == flag], study.size),
        )
        for flag in (0, 16)
    )
    assert (
        run("predict", study.model, plus, "--minus", minus, "--out", tmp_path, "--no-report") == 0
    )
    truth = sim.expressed_bases(study.genes, study.size, "-")
    curve = pybigtools.open(str(tmp_path / "posterior.minus.bw")).values("c1", fillna=0)
    assert sim.f1(curve > 0.5, truth) > 0.95


def test_regions_and_exclusions_cut_calls_and_curve(study, tmp_path):
    start, _ = study.genes[0].exons[1]
    (tmp_path / "in.bed").write_text("c1\t3\t50003\n")
    (tmp_path / "out.bed").write_text(f"c1\t{start + 33}\t{start + 77}\n")
    allowed = np.zeros(study.size, bool)
    allowed[3:50003], allowed[start + 33 : start + 77] = True, False
    track = write_bigwig(tmp_path / "rna.bw", study.signal, study.size)
    limits = ["--regions", tmp_path / "in.bed", "--exclude", tmp_path / "out.bed"]
    assert run("predict", study.model, track, *limits, "--out", tmp_path) == 0
    names = ["chrom", "start", "end", "name", "score", "strand"]
    bed = pl.read_csv(
        tmp_path / "segments.bed", separator="\t", has_header=False, new_columns=names
    )
    called = sim.called_bases(bed, study.size)
    assert not called[~allowed].any()
    assert sim.f1(called, study.truth & allowed) > 0.97
    curve = pybigtools.open(str(tmp_path / "posterior.bw")).values("c1", fillna=None)
    np.testing.assert_array_equal(~np.isnan(curve), allowed)


def test_no_coverage_gives_no_calls(study, tmp_path):
    empty = sim.write_bedgraph(tmp_path / "zero.bg", np.zeros(1000))
    assert run("predict", study.model, empty, "--out", tmp_path) == 0
    assert (tmp_path / "segments.bed").read_text() == ""


def test_predict_imports_nothing_slow(study, tmp_path):
    track = write_bigwig(tmp_path / "rna.bw", study.signal, study.size)
    arguments = ["expression", "predict", study.model, track, "--no-report", "--out", tmp_path]
    code = (
        "import sys; from genohmm.cli.main import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'polars', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, timeout=60)


def test_silent_genes_in_dense_background_are_not_called(tmp_path, monkeypatch):
    """Most of this genome is exon and most exons are silent, so that background is mostly exon."""
    monkeypatch.setattr(examples, "_MOST_WITH_FEATURES", 30_000)
    genes = [sim.Gene([(1000 * i, 1000 * i + 800)], "+", i % 3 == 0) for i in range(500)]
    truth = sim.expressed_bases(genes, 500_000)
    depth = np.repeat(np.random.default_rng(2).poisson(1 + 9 * truth[::20]), 20).astype(float)
    signal = sim.write_bedgraph(tmp_path / "dense.bg", depth)
    result = expression.train(signal, sim.write_gtf(tmp_path / "genes.gtf", genes))
    assert sim.f1(sim.called_bases(result.prediction.segments, len(truth)), truth) > 0.98


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("c1\t0\t10\t2\nc1\t10\t20\t-1\n", [], "-1 at c1:11 cannot be a depth"),
        ("chrom\tpos\tx\nc1\t1\t2\n", [], "normalised probe values, but the model is for RNA-seq"),
        ("c1\t0\t10\t2\n", ["--library", "forward"], "--library is for aligned reads"),
    ],
)
def test_wrong_signals(study, tmp_path, capsys, rows, options, message):
    (tmp_path / "signal").write_text(rows)
    assert run("predict", study.model, tmp_path / "signal", *options, "--out", tmp_path / "o") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda notes: notes.clear(), "not made by `genohmm expression train`"),
        (lambda notes: notes["expression"].pop("edges"), "damaged"),
        (lambda notes: notes["expression"]["network"]["biases"].pop(), "wrong shape"),
        (lambda notes: notes["expression"]["network"].update(features=9), "newer genohmm"),
    ],
)
def test_wrong_models(study, tmp_path, damage, message):
    document = json.loads(study.model.read_text())
    damage(document["metadata"])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(gh.InputError, match=f"model.json: .*{message}"):
        expression.predict(tmp_path / "model.json", study.signal)


@pytest.mark.parametrize(
    ("sample", "base_f1", "segment_f1"),
    [("HSB113_AMY", 0.61, 0.74), ("HSB114_A1C", 0.60, 0.73)],
)
def test_brainspan(real_data, tmp_path, sample, base_f1, segment_f1):
    folder = real_data / "transcription"
    (tmp_path / "above.bed").write_text("chr21\t38000000\t48129895\n")
    result = expression.evaluate(
        folder / f"brainspan_{sample}_chr21.bw",
        folder / "hg19_chr21_refseq_exons.bed.gz",
        test_regions=tmp_path / "above.bed",
    )
    model = result.metrics.row(0, named=True)
    assert model["base_f1"] >= base_f1
    assert model["segment_f1"] >= segment_f1


@pytest.mark.filterwarnings("ignore::genohmm.InputWarning")
def test_the_papers_method_on_coverage(study):
    trained = expression.train(study.first, study.gtf, method="paper", shadow_updates=10)
    segments = expression.predict(trained.model, study.signal).segments
    assert sim.f1(sim.called_bases(segments, study.size), study.truth) > 0.9

import json
import os

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_t

import genohmm as gh
from alignments import Alignment, write_bam
from genohmm.cli.main import main
from genohmm.demo.inputs.nucleosome import free_regions, place_dyads
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.intervals import NAME, read_bed
from genohmm.io.tracks import read_track
from genohmm.methods import nucleosome
from genohmm.methods.nucleosome import mnase
from genohmm.methods.nucleosome.probe_model import DEGREES, ProbeModel, summarise
from genohmm.metrics.classification import match_points
from nucleosome_examples import covered, write_rows, write_wiggle

LENGTH = 30_000
DYADS = place_dyads(LENGTH, np.random.default_rng(1))


def midpoints(dyads=DYADS, spread=8):
    centres = np.random.default_rng(2).normal(dyads, spread, (40, len(dyads)))
    return np.bincount(centres.round().astype(int).ravel(), minlength=LENGTH)


def f1(calls, tolerance, dyads=DYADS):
    return match_points(dyads, calls.nucleosomes["dyad"], tolerance).f1


def test_command_writes_centred_nucleosomes_and_free_regions(tmp_path):
    signal, out = write_wiggle(tmp_path / "s.wig", chr1=midpoints()), tmp_path / "out"
    assert main(["nucleosome", "call", str(signal), "--out", str(out)]) == 0
    rows = read_bed(out / "segments.bed", name=NAME)
    assert set(rows["end"] - rows["start"]) == {147}
    assert set(rows["name"]) == {"positioned"}
    errors = rows["start"].to_numpy() + 73 - DYADS
    assert abs(errors).max() <= 6
    assert abs(errors.mean()) < 0.5
    free = read_bed(out / "depleted.bed").select("start", "end").to_numpy()
    assert abs(free - free_regions(DYADS)).max() < 25
    assert read_track(out / "posterior.bw").table["value"].is_between(0, 1).all()
    assert json.loads((out / "summary.json").read_text())["converged"]
    assert isinstance(gh.load(out / "model.json"), gh.HSMM)
    assert "<img" in (out / "report.html").read_text()


@pytest.mark.parametrize("repeat", [155, 200, 240])
def test_the_spacing_is_learned(tmp_path, repeat):
    dyads = place_dyads(LENGTH, np.random.default_rng(3), repeat)
    calls = nucleosome.call(write_wiggle(tmp_path / "s.wig", c=midpoints(dyads)))
    assert calls.facts["repeat_length"] == pytest.approx(repeat, abs=5)
    assert f1(calls, 6, dyads) > 0.98


def test_scattered_midpoints_make_a_nucleosome_fuzzy(tmp_path):
    counts = midpoints(spread=np.where(DYADS > LENGTH / 2, 45, 8))[:LENGTH]
    rows = nucleosome.call(write_wiggle(tmp_path / "s.wig", c=counts)).nucleosomes
    assert ((rows["name"] == "fuzzy") == (rows["dyad"] > LENGTH / 2)).mean() > 0.8


@pytest.mark.parametrize("width", [51, 147])
def test_coverage_is_recognised_and_its_scale_does_not_matter(tmp_path, width):
    coverage = np.convolve(midpoints(), np.ones(width), "same") * 0.013
    calls = nucleosome.call(write_wiggle(tmp_path / "s.wig", c=coverage))
    assert (calls.facts["kind"], calls.facts["fragment_length"]) == ("coverage", width)
    assert f1(calls, 6) == 1


def test_every_format_gives_the_same_calls(tmp_path):
    counts = midpoints()
    places = np.flatnonzero(counts).tolist()
    with BigWigWriter(tmp_path / "s.bw", {"c": LENGTH}) as track:
        track.add_bins("c", counts)
    centres = np.repeat(np.arange(LENGTH), counts).tolist()
    pairs = [Alignment("c", at - 73, 99, tlen=147) for at in centres]
    too_long = [Alignment("c", at, 99, tlen=320) for at in centres[:-100]]
    rows = [("c", at, at + 1, counts[at]) for at in places]
    signals = [
        tmp_path / "s.bw",
        write_rows(tmp_path / "s.bedGraph", rows),
        write_rows(tmp_path / "header.tsv", rows, ("chrom", "start", "end", "count")),
        write_bam(tmp_path / "s.bam", {"c": LENGTH, "unread": 900}, pairs + too_long),
    ]
    fragments = write_rows(tmp_path / "f.bed", [("c", at - 73, at + 74) for at in centres])
    expected = nucleosome.call(write_wiggle(tmp_path / "s.wig", c=counts)).nucleosomes
    for calls in [*map(nucleosome.call, signals), nucleosome.call(fragments, kind="fragments")]:
        assert calls.nucleosomes["dyad"].equals(expected["dyad"])


def test_a_gap_in_the_data_is_not_a_free_region(tmp_path):
    counts = midpoints()
    counts[10_000:15_000] = 0
    calls = nucleosome.call(write_wiggle(tmp_path / "s.wig", c=counts))
    for table in (calls.nucleosomes, calls.depleted):
        assert table.filter(pl.col("end") > 10_200, pl.col("start") < 14_800).is_empty()
    assert np.isnan(calls.occupancy["c"].at(np.array([12_000]))).all()


def test_blocks_do_not_change_the_calls(tmp_path, monkeypatch):
    signal = write_wiggle(tmp_path / "s.wig", c=midpoints(spread=25)[:LENGTH])
    whole = nucleosome.call(signal)
    monkeypatch.setattr(mnase, "_BLOCK", 700)
    assert nucleosome.call(signal).nucleosomes.equals(whole.nucleosomes)


def test_a_signal_shorter_than_a_nucleosome_stays_on_its_chromosome(tmp_path):
    signal = write_rows(tmp_path / "s.bedGraph", [("c", 40, 41, 9)])
    calls = nucleosome.call(signal, sizes=write_rows(tmp_path / "sizes", [("c", 100)]))
    ((start, end, dyad),) = calls.nucleosomes.select("start", "end", "dyad").rows()
    assert (start, end) == (0, 2 * dyad + 1)
    assert abs(dyad - 40) <= 3


@pytest.mark.parametrize(("step", "replicates"), [(20, 4), (4, 1), (32, 2)])
def test_array_ratios_with_noisy_probes_and_a_gap(tmp_path, step, replicates):
    random = np.random.default_rng(4)
    dyads = place_dyads(LENGTH, random, repeat=210)
    places = np.arange(10, LENGTH - 300, step)
    places = places[(places < 10_000) | (places > 12_000)]
    noise = 0.25 / np.sqrt(random.chisquare(5, (len(places), 1)) / 5)
    level = np.where(covered(dyads, LENGTH), 0.5, -1.0)[places, None]
    values = level + noise * random.normal(size=(len(places), replicates)) + np.arange(replicates)
    rows = [("c", at + 1, *own) for at, own in zip(places, values.round(3).tolist(), strict=True)]
    header = ("chrom", "pos", *(f"array{n}" for n in range(replicates)))
    calls = nucleosome.call(write_rows(tmp_path / "probes.tsv", rows, header))
    assert calls.facts["kind"] == "ratios"
    assert calls.converged
    assert f1(calls, 20, dyads[(dyads < 10_000) | (dyads > 12_000)]) > 0.9
    assert (calls.nucleosomes["name"] == "positioned").mean() > 0.8
    for table in (calls.nucleosomes, calls.depleted):
        assert table.filter(pl.col("end") > 10_100, pl.col("start") < 11_900).is_empty()


def test_probe_model_is_a_multivariate_t_of_the_measured_replicates():
    values = np.array([[0.3, np.nan, 1.9, -0.2], [np.nan] * 4])
    densities = ProbeModel((-1.0, 0.5), 0.4, 1.5, 0).log_densities(summarise(values))
    shape = 0.4 * (np.eye(3) + 1.5)
    expected = [multivariate_t([m] * 3, shape, DEGREES).logpdf([0.3, 1.9, -0.2]) for m in (-1, 0.5)]
    assert densities == pytest.approx(np.array([expected, [0, 0]]))


def test_probe_model_recovers_its_parameters():
    random = np.random.default_rng(5)
    states = random.integers(2, size=20_000)
    spreads = np.sqrt(0.4 * DEGREES / random.chisquare(DEGREES, len(states)))
    means = random.normal(np.take([-1, 0.5], states), np.sqrt(1.5) * spreads)
    x = summarise(random.normal(means, spreads, (3, len(states))).T)
    model = ProbeModel((0.0, 0.1), 1.0, 0.3, 0)
    for _ in range(40):
        model = model.update(x, np.eye(2)[states])
    found = [*model.means, model.variance, model.spread]
    assert found == pytest.approx([-1, 0.5, 0.4, 1.5], rel=0.06)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([("c", 0, 500, 0)], [], "every value is zero"),
        ([("c", 0, 5, -1)], ["--kind", "midpoints"], "negative values"),
        ([("c", n, n + 20, -1) for n in range(0, 900, 20)], [], "constant"),
        ([("c", n, n + 20, n - 500) for n in range(0, 9000, 300)], [], "300 bases apart"),
        ([("c", 90, 120, 1)], ["--sizes", "sizes"], "different assemblies"),
        ([(">chr1",), ("ACGT",)], [], "FASTA"),
    ],
)
def test_bad_signals_are_refused(tmp_path, monkeypatch, capsys, rows, options, cause):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "sizes", [("c", 100)])
    signal, out = write_rows(tmp_path / "signal", rows), tmp_path / "out"
    assert main(["nucleosome", "call", str(signal), *options, "--out", str(out)]) == 2
    assert cause in capsys.readouterr().err
    assert not out.exists()


def test_yeast_midpoints_find_the_chemical_dyads(real_data):
    folder = real_data / "nucleosome"
    truth = pl.read_csv(folder / "brogaard2012_dyads.tsv.gz", separator="\t")
    calls = nucleosome.call(folder / "chereji_mnase_dyads.wig.gz").nucleosomes
    pairs = sum(
        match_points(own["dyad_sacCer3"] - 1, calls.filter(chrom=chrom)["dyad"], 20).true_positives
        for (chrom,), own in truth.group_by("chrom")
    )
    assert 2 * pairs / (truth.height + calls.height) >= 0.54


def test_a_pipe_is_refused_by_name(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(gh.InputError, match="not a folder or a pipe"):
        nucleosome.call(tmp_path / "pipe")

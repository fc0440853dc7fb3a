import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import genohmm as gh
from genohmm.cli.main import main
from genohmm.demo.dna import LAMBDA
from genohmm.errors import InputWarning
from genohmm.io.bigwig import read_bigwig
from genohmm.io.sequences import decode, read_genome, reverse_complement, write_fasta
from genohmm.methods import dna
from genohmm.methods.dna.genome import Tiles

ISLAND = 60_000, 68_000
SPBETA = 2_152_030, 2_286_448


def letters(rng, length, probs):
    return rng.choice(4, length, p=probs).astype(np.int8)


def fasta(path, **records):
    write_fasta(path, records.items())
    return path


def run(*arguments):
    return main(["dna", "segment", *map(str, arguments), "--quiet"])


def overlap(table, start, end):
    shared = pl.min_horizontal("end", end) - pl.max_horizontal("start", start)
    return table.select(shared.clip(0).sum()).item()


@pytest.fixture(scope="module")
def planted():
    """A simulated host whose strands differ and swap every 5 kb, with one AT-rich island."""
    rng = np.random.default_rng(1)
    host = letters(rng, 120_000, [0.3, 0.2, 0.3, 0.2]).reshape(-1, 5000)
    symbols = np.concatenate([reverse_complement(p) if i % 2 else p for i, p in enumerate(host)])
    symbols[slice(*ISLAND)] = letters(rng, 8000, [0.4, 0.15, 0.15, 0.3])
    return symbols


@pytest.fixture(scope="module")
def folder(planted, tmp_path_factory):
    root = tmp_path_factory.mktemp("planted")
    genes = "c\t100\t900\tout\nc\t59000\t61000\t<b>edge\nc\t62000\t63000\tint\n"
    (root / "genes.bed").write_text(genes)
    genome = fasta(root / "genome.fa", c=planted)
    assert run(genome, "--annotation", root / "genes.bed", "--out", root / "out") == 0
    return root / "out"


def test_the_default_finds_the_island_and_nothing_else(folder, planted):
    (region,) = pl.read_csv(folder / "regions.tsv", separator="\t").to_dicts()
    assert (region["start"], region["end"]) == pytest.approx(ISLAND, abs=200)
    assert (region["genes"], region["at_contig_end"]) == ("<b>edge,int", False)
    assert region["posterior"] > 0.98
    inside = planted[region["start"] : region["end"]]
    assert region["gc"] == pytest.approx(np.isin(inside, [1, 2]).mean(), abs=1e-4)
    assert decode(read_genome(folder / "regions.fasta")[0].symbols) == decode(inside)
    fields = (folder / "regions.gff3").read_text().splitlines()[1].split("\t")
    assert (int(fields[3]) - 1, int(fields[4])) == (region["start"], region["end"])
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;edge" in page
    assert "<b>edge" not in page


def test_segments_and_tracks_are_the_saved_models_posterior(folder, planted):
    model = gh.load(folder / "model.json")
    posterior = model.posterior(planted)
    bed = pl.read_csv(folder / "segments.bed", separator="\t", has_header=False).rows()
    path = [model.names.index(name) for _, start, end, name, *_ in bed for _ in range(start, end)]
    assert path == posterior.argmax(axis=1).tolist()
    assert all(name[-1] == strand for _, _, _, name, _, strand in bed)
    (track,) = read_bigwig(folder / "posterior.bw", ["c"])
    atypical = posterior[:, model.metadata["atypical_states"]].sum(axis=1)
    np.testing.assert_allclose(
        np.repeat(track.value, track.end - track.start), atypical, atol=0.0051
    )
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["log_likelihood"] == pytest.approx(model.log_likelihood(planted))
    assert (summary["states"], summary["order"], summary["converged"]) == (4, 0, True)


def test_a_saved_model_finds_the_island_cut_and_reversed(folder, planted, tmp_path):
    left, right = planted[:64_000], reverse_complement(planted[64_000:])
    draft = fasta(tmp_path / "draft.fa", right=right, left=left)
    regions = dna.segment(draft, model=folder / "model.json").regions.sort("chrom")
    assert regions.select("chrom", "end", "at_contig_end").rows() == [
        ("left", 64_000, True),
        ("right", 56_000, True),
    ]
    assert regions["length"].to_list() == pytest.approx([4000, 4000], abs=200)


def test_blocks_change_no_result(folder, planted, tmp_path, monkeypatch):
    parts = np.split(planted, [3, 50_000])
    draft = fasta(tmp_path / "draft.fa", **dict(zip("cab", parts, strict=True)))
    whole = dna.segment(draft, model=folder / "model.json")
    monkeypatch.setattr("genohmm.model.blocks.BLOCK_VALUES", 30_000)
    monkeypatch.setattr("genohmm.methods.dna.genome.GROUP_BASES", 1000)
    monkeypatch.setattr("genohmm.methods.dna.segments._ROWS_AT_ONCE", 3)
    result = dna.segment(draft, model=folder / "model.json")
    assert result.log_likelihood == pytest.approx(result.model.log_likelihood(parts), rel=1e-12)
    assert_frame_equal(pl.concat(result.path.tables()), whole.segments.sort("chrom", "start"))
    lengths = whole.segments.group_by("state").agg((pl.col("end") - pl.col("start")).median())
    medians = result.states.select("state", "median_length").drop_nulls()
    assert dict(medians.rows()) == dict(lengths.rows())
    for table in ("segments", "regions", "states"):
        assert_frame_equal(getattr(result, table), getattr(whole, table))
    np.testing.assert_allclose(
        result.posterior, np.vstack(result.model.posterior(parts)), atol=1e-6
    )


@pytest.mark.parametrize("size", [1, 3, 10])
@pytest.mark.parametrize("offset", [0, 30 << 30])
def test_tiles_against_a_list_of_them(size, offset):
    borders = offset + np.cumsum([0, 1, 10, 25, 3, 9])
    spans = [(at, min(at + size, b)) for a, b in pairwise(borders) for at in range(a, b, size)]
    middles, places = np.sum(spans, axis=1) // 2, np.arange(offset, borders[-1] + 1)
    tiles = Tiles(np.unique([0, *borders]), size)
    numbers = offset // size + np.arange(len(spans) + 1)
    assert tiles.middles(numbers[:-1]).tolist() == middles.tolist()
    assert tiles.before(places).tolist() == numbers[middles.searchsorted(places)].tolist()


def test_a_record_fitted_in_pieces_is_scored_whole(planted, tmp_path, monkeypatch):
    genome = fasta(tmp_path / "g.fa", c=planted)
    whole = dna.segment(genome, states=2, order=1, starts=1)
    monkeypatch.setattr("genohmm.methods.dna.segmentation._FITTED_AT_ONCE", 50_000)
    cut = dna.segment(genome, states=2, order=1, starts=1)
    assert cut.log_likelihood == pytest.approx(cut.model.log_likelihood(planted), rel=1e-12)
    assert cut.log_likelihood == pytest.approx(whole.log_likelihood, abs=0.5)


def test_a_homogeneous_genome_has_no_region(tmp_path):
    genome = fasta(tmp_path / "g.fa", c=letters(np.random.default_rng(2), 100_000, [0.25] * 4))
    assert run(genome, "--out", tmp_path / "out") == 0
    assert pl.read_csv(tmp_path / "out/regions.tsv", separator="\t").is_empty()
    assert "No region stands out" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(("states", "order"), [(1, 3), (2, 0), (3, 1)])
def test_the_true_shape_of_a_simulated_genome_is_chosen(tmp_path, states, order):
    probs = np.random.default_rng(3).dirichlet([5] * 4, (states, 4**order))
    transitions = 0.999 * np.eye(states) + 0.001 / states
    truth = gh.HMM(np.ones(states) / states, transitions, gh.Markov(probs))
    symbols = truth.simulate(150_000, seed=1).observations
    result = dna.segment(fasta(tmp_path / "g.fa", c=symbols), paired=False)
    assert (result.model.n_states, result.model.emission.order) == (states, order)
    assert result.log_likelihood > truth.log_likelihood(symbols) - 2


def test_gibbs_intervals_and_traces(tmp_path):
    assert run(LAMBDA, *f"--states 2 --order 0 --gibbs --draws 60 --out {tmp_path}".split()) == 0
    rows = pl.read_csv(tmp_path / "parameters.tsv", separator="\t")
    lower, upper = rows.filter(parameter="probs[1, 0, 2]").select("lower", "upper").row(0)
    # The GC-rich state is mostly lambda's left arm, where 31% of bases are g.
    assert 0.28 < lower < upper < 0.32
    assert "Gibbs sampling" in (tmp_path / "report.html").read_text()


def test_the_same_seed_gives_the_same_files_on_any_threads(tmp_path):
    for threads in 1, 2:
        run(LAMBDA, "--no-report", "--threads", threads, "--out", tmp_path / str(threads))
    gh.set_threads(None)
    one, two = (json.loads((tmp_path / f"{n}/summary.json").read_text()) for n in "12")
    assert one["files"] == two["files"]


@pytest.mark.filterwarnings("ignore::genohmm.FitWarning")
@pytest.mark.parametrize("options", [{}, {"states": 3, "order": 4}, {"gibbs": True, "draws": 5}])
def test_tiny_and_blank_records(tmp_path, options):
    (tmp_path / "g.fa").write_text(">a\nACGTTGCA\n>short\nA\n>blank\nNNN\n>empty\n")
    with pytest.warns(InputWarning, match="left out blank, empty"):
        result = dna.segment(tmp_path / "g.fa", **options)
    covered = result.segments.group_by("chrom").agg((pl.col("end") - pl.col("start")).sum())
    assert dict(covered.rows()) == {"a": 8, "short": 1}
    assert np.isfinite(result.log_likelihood)
    assert result.regions.is_empty()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (">p\nMKVLEF\n", "", "protein"),
        (">n\nNNNN\n", "", "all N"),
        (">a\nAC\n", "--order 2", "needs 3 bases in a row"),
        (">a\nACGT\n", "--states 3 --paired", "come in twos"),
        (">a\nACGT\n", "--paired --gibbs", "no exact Gibbs"),
        (">a\nACGT\n", "--states 0", "states must"),
        (">a\nACGT\n", "--order 9", "order must"),
        (">a\nACGT\n", "--model g.fa", "model in JSON was expected"),
        (">a\nACGT\n", "--model other.json", "not a DNA model"),
        (">a\nACGT\n", "--model other.json --states 2", "applied as it is"),
        (">a\nACGT\n", "--annotation genes.bed", "share no chromosome"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, capsys, content, options, cause):
    monkeypatch.chdir(tmp_path)
    Path("g.fa").write_text(content)
    Path("genes.bed").write_text("chr1\t0\t2\n")
    gh.HMM([1], [[1]], gh.Poisson([1])).save("other.json")
    assert run("g.fa", *options.split(), "--out", "out") == 2
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


def test_three_plain_states_on_bacillus(real_data):
    result = dna.segment(real_data / "genomes/bsubtilis_168.fa.gz", states=3, order=2)
    assert result.log_likelihood > -5_661_100
    assert overlap(result.segments.filter(state="S1"), *SPBETA) > 0.9 * (SPBETA[1] - SPBETA[0])
    assert result.states["share"][0] < 0.2
    assert overlap(result.regions.head(1), *SPBETA) > 0.9 * (SPBETA[1] - SPBETA[0])


def test_growing_samples_reach_the_same_fit(planted, tmp_path, monkeypatch):
    genome = fasta(tmp_path / "g.fa", c=np.tile(planted, 5))
    monkeypatch.setattr("genohmm.methods.dna.fitting._RACE_BASES", (150_000, 150_000))
    direct = dna.segment(genome, states=2, order=0, starts=1)
    monkeypatch.setattr("genohmm.methods.dna.fitting.SAMPLE_GROWTH", 1.3)
    grown = dna.segment(genome, states=2, order=0, starts=1)
    assert grown.log_likelihood == pytest.approx(direct.log_likelihood, abs=2)


def test_no_telling_word_spans_two_records(tmp_path):
    """Only the joins would spell ca."""
    emission = gh.Markov([[[0.45, 0.45, 0.05, 0.05]], [[0.05, 0.05, 0.45, 0.45]]])
    model = gh.HMM([0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]], emission)
    records = {f"c{n}": np.int8([0] * 9 + [1]) for n in range(20)} | {"g": np.int8([2] * 300)}
    result = dna.segment(fasta(tmp_path / "contigs.fa", **records), model=model)
    assert result.states["telling_words"].to_list() == ["aa ac", "gg"]

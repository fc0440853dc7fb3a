"""`chromatin learn --durations` and `--emission counts`."""

import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import nbinom

import genohmm as gh
from binary_files import TINY_BINARY, binary_text, save
from genohmm.cli.main import main
from genohmm.errors import InputError, InputWarning
from genohmm.io.binary import read_binary
from genohmm.methods import chromatin
from genohmm.methods.chromatin.state_count import recurrence_of
from genohmm.model.emissions.exposed import ExposedCounts

BINS = 3000
TRUE_STATES = np.arange(BINS) // 10 % 5 == 0
BLACKLISTED, UNMAPPABLE, AMPLIFIED = slice(100, 110), slice(500, 550), slice(2000, 2500)


def run(*words):
    return main(["chromatin", *map(str, words)])


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_durations_are_recovered_saved_and_applied(tmp_path, capsys):
    pmf = [0.05, 0.05, 0.8, 0.05, 0.05]
    lengths = [gh.NegativeBinomialDuration(4, 0.1), gh.TabulatedDuration(pmf)]
    emission = gh.Bernoulli([[0.01, 0.01], [0.9, 0.9]])
    truth = gh.HSMM([1, 0], [[0, 1], [1, 0]], emission, lengths)
    rows = truth.simulate(30_000, seed=1).observations.tolist()
    bins, out = save(tmp_path, "C_1_binary.txt", binary_text("C", 1, "AB", rows)), tmp_path / "out"
    assert run("learn", bins, "--states=2", "--durations", "--out", out) == 0
    model = gh.load(out / "model.json")
    assert model.durations[0].r in (3, 4, 5)
    assert model.durations[1].probabilities(5) == pytest.approx(pmf, abs=0.04)
    assert not (out / "model_2.txt").exists()
    assert "Durations" in (out / "report.html").read_text()

    unseen = truth.simulate(30_000, seed=2).observations
    geometric = chromatin.learn(bins, states=2).model
    assert model.log_likelihood(unseen) > geometric.log_likelihood(unseen) + 500
    assert run("segment", out / "model.json", bins, "--no-report", "--out", tmp_path / "new") == 0
    name = "C_2_segments.bed"
    assert (tmp_path / "new" / name).read_text() == (out / name).read_text()
    arguments = [out / "model.json", tmp_path, tmp_path / "theirs"]
    assert main(["chromhmm", "MakeSegmentation", *map(str, arguments)]) == 2
    assert "no model of counts or durations" in capsys.readouterr().err


def test_one_state_has_no_duration(tmp_path):
    with pytest.raises(InputError, match="at least two states"):
        chromatin.learn(save(tmp_path, "C_binary.txt", TINY_BINARY), states=1, durations=True)


def test_exposed_counts_have_scipys_density_and_maximum():
    random = np.random.default_rng(1)
    exposures = 2 ** (random.integers(-30, 50, 2000) / 8)

    def log_pmf(counts, mean, size):
        return nbinom.logpmf(counts, size, size / (size + mean * exposures))

    counts = random.negative_binomial(3, 3 / (3 + 7 * exposures))
    x = ExposedCounts.pack(counts, exposures * 1.03)
    found = ExposedCounts([7, 0.5], [3, 40]).log_densities(np.append(x, -1))
    assert found[:-1] == pytest.approx(
        np.array([log_pmf(counts, 7, 3), log_pmf(counts, 0.5, 40)]).T
    )
    assert found[-1].tolist() == [0, 0]
    best = minimize(
        lambda logs: -log_pmf(counts, *np.exp(logs)).sum(), [0, 0], method="Nelder-Mead"
    )
    fitted = gh.learn(x, 1, ExposedCounts, tol=1e-9).model.emission
    assert [*fitted.means, *fitted.sizes] == pytest.approx(np.exp(best.x), rel=1e-3)


def write_reads(path, rates, random):
    starts = np.repeat(200 * np.arange(BINS), random.poisson(rates))
    path.write_text("".join(f"chr1\t{s}\t{s + 36}\t.\t0\t+\n" for s in starts))


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """Two samples with the same states, one five times as deep, and a region of four copies."""
    folder, random = tmp_path_factory.mktemp("reads"), np.random.default_rng(1)
    copies = np.ones(BINS)
    copies[AMPLIFIED], copies[UNMAPPABLE] = 4, 0
    rows = ["sample,mark,file,control"]
    write_reads(folder / "control.bed", 3 * copies, random)
    for sample, depth in [("deep", 5), ("shallow", 1)]:
        write_reads(folder / f"{sample}.bed", depth * copies * (1 + 5 * TRUE_STATES), random)
        rows.append(f"{sample},A,{sample}.bed,control.bed")
    sheet = save(folder, "sheet.csv", "\n".join(rows))
    sizes = save(folder, "sizes.txt", f"chr1\t{200 * BINS}\n")
    blacklist = save(folder, "blacklist.bed", "chr1\t20000\t22000\n")
    options = ["--chrom-sizes", sizes, "--blacklist", blacklist, "--no-report"]
    assert run("binarize", sheet, *options, "--counts", "--out", folder / "bins") == 0
    return folder / "bins"


def test_blacklisted_and_unmappable_bins_are_missing(counted):
    expected = np.zeros(BINS, bool)
    expected[BLACKLISTED] = expected[UNMAPPABLE] = True
    for part in read_binary(counted, counts=True).chromosomes:
        assert ((part.counts[:, 0] == -1) == expected).all()


def test_states_follow_neither_depth_nor_copy_number(counted):
    result = chromatin.learn(counted, states=2, emission="counts")
    low, high = result.model.emission.means[:, 0]
    assert (low, high) == pytest.approx((0.5, 3), rel=0.1)
    for part in result.chromosomes:
        right = part.bin_states(200) == TRUE_STATES
        assert min(right.mean(), right[AMPLIFIED].mean()) > 0.97
    assert recurrence_of(result.model, result.data.sequences).min() > 0.95


@pytest.mark.parametrize("more", [["--states=auto"], ["--states=2", "--durations"]])
def test_a_model_of_counts_is_saved_applied_and_named(counted, tmp_path, more):
    out, new = tmp_path / "out", tmp_path / "new"
    assert run("learn", counted, "--emission=counts", *more, "--out", out) == 0
    assert "A fold" in (out / "report.html").read_text()
    assert (
        run("segment", out / "model.json", counted, "--posteriors", "--no-report", "--out", new)
        == 0
    )
    assert summary(new)["log_likelihood"] == pytest.approx(summary(out)["log_likelihood"])
    assert run("name", out / "model.json", "--no-report", "--out", tmp_path / "names") == 0


def test_counts_follow_their_marks_and_their_pieces(counted):
    data = read_binary(counted, counts=True)
    with pytest.warns(InputWarning, match="no data for B"):
        piece = data.with_marks(["B", "a"]).chromosomes[0].piece(5, 9)
    assert piece.counts.tolist() == [[-1, n] for n in data.chromosomes[0].counts[5:9, 0]]


def test_counts_that_are_absent_or_damaged_are_refused(tmp_path):
    save(tmp_path, "C_chr1_binary.txt", TINY_BINARY)
    np.save(tmp_path / "C_chr1_counts.npy", np.zeros((6, 2), np.int32))
    with pytest.raises(InputError, match="binarize --counts"):
        chromatin.learn(tmp_path, states=2, emission="counts")
    save(tmp_path, "summary.json", '{"has_counts": true}')
    with pytest.raises(InputError, match="not the counts of"):
        chromatin.learn(tmp_path, states=2, emission="counts")
    save(tmp_path, "C_chr1_counts.npy", "")
    with pytest.raises(InputError, match="cannot be read"):
        chromatin.learn(tmp_path, states=2, emission="counts")

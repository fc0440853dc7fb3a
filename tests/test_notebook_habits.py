"""What a script writer expects: data frames in, and results that pickle, print and plot."""

import io
import pickle
import re
from contextlib import chdir
from html import escape

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import genohmm as gh
from genohmm.cli.main import main
from genohmm.methods import chip, chromatin, differential, dna, expression, methylation, nucleosome
from genohmm.report.chromatin_run import write_run
from genohmm.report.folder import OutputFolder

NAME = "<script>$\\x$"
MODEL = gh.HMM(
    [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], gh.Gaussian([0, 3], [1, 1]), names=[NAME, "_b"]
)
X = MODEL.simulate(3000, seed=1).observations


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    assert main(["demo", "all", "--inputs-only", "--size=200000", f"--out={folder}"]) == 0
    return folder


def pandas_of(path):
    return pd.read_csv(path, sep="\t", header=0 if path.endswith(".tsv") else None)


def polars_of(path):
    return pl.read_csv(path, separator="\t", has_header=path.endswith(".tsv"))


# Each name begins with the folder of its inputs. A call takes its tables through `read`.
CALLS = {
    "chip": lambda read: chip.call(read("probes.tsv"), treatment="ip1,ip2", control="input1"),
    "diff": lambda read: differential.call(
        [read("wt1.bedGraph"), read("wt2.bedGraph")], read("ko1.bedGraph")
    ),
    "methylation medip": lambda read: methylation.call(read("medip.tsv"), "r1,r2", order=1),
    "methylation strands": lambda read: methylation.strands(read("CpG_report.txt")),
    "nucleosome call": lambda read: nucleosome.call(
        read("midpoints.bedGraph"), sizes=read("chrom.sizes")
    ),
    "nucleosome predict": lambda read: nucleosome.predict(
        nucleosome.train("genome.fa", read("true_nucleosomes.bed")).model, "genome.fa"
    ),
    "expression": lambda read: expression.train(read("tiling.tsv"), read("true_expressed.bed")),
    "dna count": lambda read: dna.count("bacterium.fa", 2, intervals=read("true_islands.bed")),
    "dna segment": lambda read: dna.segment(
        "bacterium.fa", states=2, order=0, starts=1, annotation=read("true_islands.bed")
    ),
    "chromatin run": lambda read: chromatin.run(
        read("samples.tsv"), states=2, draws=0, chrom_sizes=read("chrom.sizes")
    ),
    "chromatin enrich": lambda read: chromatin.enrich(
        read("true_stem_states.bed"), annotation="genes.gtf"
    ),
}


def main_table(result):
    result = getattr(result, "prediction", getattr(result, "segmentation", result))
    if isinstance(result, chromatin.Segmentation):
        return result.table()
    names = ("segments", "regions", "nucleosomes", "overlap", "rows")
    return next(getattr(result, name) for name in names if hasattr(result, name))


@pytest.mark.parametrize("name", CALLS)
def test_frames_give_what_files_do_in_results_that_pickle_and_print(name, inputs):
    with chdir(inputs / name.split()[0]):
        result, *from_frames = (CALLS[name](read) for read in (str, pandas_of, polars_of))
    assert len(main_table(result))
    for other in [*from_frames, pickle.loads(pickle.dumps(result))]:
        assert_frame_equal(main_table(other), main_table(result))
    lines = repr(result).splitlines()
    assert lines[0] == type(result).__name__
    assert len(lines) < 20
    assert max(map(len, lines)) < 200
    assert result._repr_html_().startswith("<table")


def test_one_name_or_table_stands_for_a_list_of_them(inputs):
    with chdir(inputs / "chromatin"):
        sites = pandas_of("true_neuron_states.bed").head(3)
        found = chromatin.enrich("true_stem_states.bed", features=sites, anchors=sites)
        assert found.overlap["feature"].unique().to_list() == ["features"]
        assert list(
            chromatin.binarize("samples.tsv", chromosomes="chr2", chrom_sizes="chrom.sizes").sizes
        ) == ["chr2"]
    with chdir(inputs / "expression"):
        trained = expression.train("tiling.tsv", "genes.gtf", columns="rna2")
        assert list(trained.prediction.signal.columns) == ["rna2"]
    with chdir(inputs / "nucleosome"):
        scores = nucleosome.evaluate("genome.fa", "true_nucleosomes.bed", test="chr2")
        assert list(scores.sizes) == ["chr2"]


def test_a_results_table_goes_into_the_next_method(inputs):
    with chdir(inputs / "chromatin"):
        model = chromatin.run("samples.tsv", states=3, draws=0).segmentation
        segments = model.table().filter(cell="stem")
        found = chromatin.enrich(segments, annotation="genes.gtf")
    lengths = segments.group_by("state").agg(bases=(pl.col("end") - pl.col("start")).sum())
    assert dict(found.states["state", "bases"].rows()) == dict(lengths.rows())
    regions = pl.DataFrame({"chrom": "chr1", "start": 5, "end": 25, "genes": [["a", "b"]]})
    assert dna.count(inputs / "dna/bacterium.fa", 1, intervals=regions).counts.sum() == 20


def test_an_empty_or_indexed_pandas_table_is_read_as_a_file_is(inputs):
    genome = inputs / "dna/bacterium.fa"
    regions = pd.DataFrame({"chrom": ["chr1"], "start": [5], "end": [25]})
    assert dna.count(genome, 1, intervals=regions.set_index("chrom", drop=False)).counts.sum() == 20
    with pytest.raises(gh.InputError, match=r"^the table intervals"):
        dna.count(genome, 1, intervals=regions.head(0))


def test_a_run_on_a_sheet_without_a_header_can_be_written(inputs, tmp_path):
    with chdir(inputs / "chromatin"):
        sheet = pd.read_csv("samples.tsv", sep="\t", header=None, skiprows=1)
        result = chromatin.run(sheet, states=2, draws=0, folder=tmp_path)
    assert result.binned.marks["control"].all()
    with OutputFolder(tmp_path, report=False) as folder:
        write_run(result, folder)
    assert len(list(tmp_path.glob("reads/*/*.bw"))) == len(sheet)


def test_an_index_counts_as_columns_and_errors_name_the_table(inputs):
    probes = pandas_of(str(inputs / "methylation/medip.tsv")).convert_dtypes()
    probes.loc[3, "r1"] = pd.NA
    result = methylation.call(probes.set_index(["chrom", "pos"]), "r1,r2", order=1)
    assert np.argwhere(np.isnan(result.observations)).tolist() == [[3, 0]]
    probes.loc[5, "pos"] = -1
    with pytest.raises(gh.InputError, match=r"^the table probes, line 7: "):
        methylation.call(probes, "r1,r2")


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int64", "object", "category"])
def test_the_engine_takes_pandas_with_missing_values(dtype):
    model = MODEL.replace(emission=gh.Poisson([[1, 2], [5, 6]]))
    frame = pd.DataFrame({"a": [1, None, 7], "b": [2, 3, 9]}).astype(dtype)
    assert model.log_likelihood(frame) == model.log_likelihood(np.array([[1, 2], [-1, 3], [7, 9]]))
    assert MODEL.log_likelihood(frame["a"]) == MODEL.log_likelihood([1, np.nan, 7])
    labels = pd.Series([0, -1, 1], index=[5, 3, 4])
    assert model.viterbi([frame], labels=[labels])[0].states[[0, 2]].tolist() == [0, 1]


@pytest.fixture(scope="module")
def fit():
    return gh.fit_em(MODEL, X)


@pytest.fixture(scope="module")
def chain():
    return gh.fit_gibbs(MODEL, X, draws=10, burn_in=0)


def test_fits_and_chains_pickle_and_print(fit, chain):
    assert pickle.loads(pickle.dumps(fit)).model == fit.model
    assert_frame_equal(pickle.loads(pickle.dumps(chain)).summary(), chain.summary())
    assert re.search(r"model +HMM of 2 Gaussian states\n.*converged +True", repr(fit), re.DOTALL)
    assert "float64 array (2, 10)" in repr(chain)


def test_names_stay_text_in_a_notebook():
    enrichment = chromatin.Enrichment(*[pl.DataFrame({NAME: [NAME]})] * 3)
    for shown in (MODEL, gh.HSMM.from_hmm(MODEL), enrichment):
        assert escape(NAME) in shown._repr_html_()
        assert "<script" not in shown._repr_html_()


def test_a_large_model_prints_briefly():
    emission = gh.Bernoulli(np.full((300, 500), 0.5))
    notes = {"names": list(map(str, range(300))), "metadata": {"weights": [[0.5] * 999] * 99}}
    model = gh.HSMM.from_hmm(
        gh.HMM(np.eye(300)[0], np.full((300, 300), 1 / 300), emission, **notes)
    )
    assert len(repr(model)) < 3000
    assert "the first 25" in model._repr_html_()


def test_plots_show_the_numbers_and_draw_themselves_in_a_notebook(fit, chain):
    figures = {
        "transitions": gh.plot_transitions(MODEL),
        "emissions": gh.plot_emissions(MODEL),
        "durations": gh.plot_durations(MODEL),
        "history": gh.plot_history(fit),
        "draws": gh.plot_draws(chain, ["means[1]"]),
        "posterior": gh.plot_posterior(MODEL, X, 100, 200),
    }
    first = {name: figure.axes[0] for name, figure in figures.items()}
    assert (first["transitions"].images[0].get_array() == MODEL.transitions).all()
    assert [bar.get_width() for bar in first["emissions"].patches] == [0, 3]
    np.testing.assert_allclose(first["durations"].lines[1].get_ydata()[:2], [0.2, 0.16])
    assert (first["history"].lines[0].get_ydata() == fit.history).all()
    assert (figures["draws"].axes[1].lines[0].get_ydata() == chain.draws["means"][0, :, 1]).all()
    assert (first["posterior"].lines[0].get_ydata() == X[100:200]).all()
    for figure in figures.values():
        assert Image.open(io.BytesIO(figure._repr_png_())).width >= 500


def test_plots_take_their_names_from_a_frame_or_an_array():
    model = MODEL.replace(emission=gh.Bernoulli([[0.1, 0.2], [0.3, 0.4]]))
    for figure in (
        gh.plot_emissions(model, pd.Index([7, 8])),
        gh.plot_transitions(model, np.r_[7, 8]),
    ):
        assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["7", "8"]
    with pytest.raises(gh.InputError, match="each of 2 states, not 1"):
        gh.plot_transitions(model, ["a"])

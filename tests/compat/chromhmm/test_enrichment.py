import gzip
import subprocess
import sys

import numpy as np
import pytest

from parity import assert_same_files, assert_same_table, contents, run_both, run_ours

LENGTHS = {"chr2": 40_130, "chr1": 60_000, "chr10": 9_000}


def write(path, rows, heading=""):
    path.parent.mkdir(exist_ok=True)
    text = heading + "".join("\t".join(map(str, row)) + "\n" for row in rows)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A simulated segmentation, with annotations that overlap, touch and overhang."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(2)
    segments = []
    for chrom, length in LENGTHS.items():
        starts = [0, *np.sort(rng.choice(np.arange(200, length, 200), length // 900, False))]
        states = rng.choice([1, 2, 3, 5, 10, 11], len(starts))
        segments += zip([chrom] * len(starts), starts, [*starts[1:], length], states, strict=True)
        for cell in "CD":
            rows = rng.dirichlet([0.3] * 3, length // 200).round(4)
            heading = f"{cell}\t{chrom}\nT1\tT2\tT3\n"
            write(folder / f"posterior/{cell}_3_{chrom}_posterior.txt", rows, heading)
    for name, label in {"segments": "E{}", "numbered": "{}_x", "named": "state{}"}.items():
        write(folder / name, [(*row[:3], label.format(row[3])) for row in segments])
    write(folder / "dense", segments, "track name=x\nbrowser position chr1:1-2\n")

    def intervals(count, longest):
        chroms = rng.choice([*LENGTHS, "chrOther"], count)
        starts = 10 * rng.integers(1, 6100, count)
        ends = starts + 10 * rng.integers(1, longest, count)
        return list(zip(chroms, starts, ends, rng.gamma(2, 2, count).round(2), strict=True))

    write(folder / "coords/short.bed", intervals(900, 12))
    write(folder / "coords/Long.bed.gz", intervals(60, 400))
    write(folder / "shuffled", [row[::-1] for row in intervals(99, 50)])
    anchors = [(c, start, "+-"[end % 20 // 10], w) for c, start, end, w in intervals(400, 9)]
    write(folder / "anchors", anchors)
    write(folder / "unstranded", [(c, p, w) for c, p, _, w in anchors])
    write(folder / "reversed", [row[::-1] for row in anchors])
    write(folder / "list", [["short.bed"], ["Long.bed.gz"]])
    write(folder / "labels", [["E2", "Active promoter"], ["E10", "Quies"], ["T1", "Tx"]])
    write(folder / "colours", [[state, f"{state},0,255"] for state in range(1, 12)])

    genes = []
    for chrom, start, end, _ in intervals(80, 300):
        if end + 30 <= LENGTHS.get(chrom, 0):
            genes += [(chrom, start, end + 30, "+-"[start % 20 // 10])] * (1 + start % 3)
    gene_pred = [
        (9, "g", c, strand, a, z, a, z, 2, f"{a},{z - 9},", f"{a + 5},{z},")
        for c, a, z, strand in genes
    ]
    write(folder / "genes", gene_pred, "#bin\tname\n")
    write(folder / "bare", gene_pred)
    write(folder / "unbinned", [row[1:] for row in gene_pred], "name\tchrom\n")
    big = [(c, a, z, "g", 0, s, a, z, 0, 2, "5,9,", f"0,{z - a - 9},") for c, a, z, s in genes]
    write(folder / "big", big, "#chrom\n")
    write(folder / "sizes", LENGTHS.items())
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "OverlapEnrichment -binres -lowmem segments coords",
        "OverlapEnrichment -multicount -f list -m labels segments coords",
        "OverlapEnrichment -multicount -binres segments coords",
        "OverlapEnrichment -signal segments coords",
        "OverlapEnrichment -signal -binres segments coords",
        "OverlapEnrichment -center segments coords",
        "OverlapEnrichment -center -binres segments coords",
        "OverlapEnrichment -center -multicount segments coords",
        "OverlapEnrichment -center -signal segments coords",
        "OverlapEnrichment -b 100 -s 1 -e 0 -uniformscale segments coords/short.bed",
        "OverlapEnrichment -signal -colfields 3,2,1,0 segments shuffled",
        "OverlapEnrichment -browser dense coords",
        "OverlapEnrichment -labels numbered coords",
        "OverlapEnrichment -labels named coords",
        "OverlapEnrichment -posterior -m labels posterior coords",
        "OverlapEnrichment -posterior -a D -signal -binres posterior coords",
        "OverlapEnrichment -posterior -center posterior coords",
        "NeighborhoodEnrichment -m labels -lowmem segments anchors",
        "NeighborhoodEnrichment -l 3 -r 3 -s 730 -o 1 -signal segments anchors",
        "NeighborhoodEnrichment -l 2 -r 5 -b 100 -nostrand -signal segments unstranded",
        "NeighborhoodEnrichment -colfields 3,2,1 -browser dense reversed",
        "NeighborhoodEnrichment -labels named anchors",
        "NeighborhoodEnrichment -posterior posterior anchors",
        "NeighborhoodEnrichment -posterior -a C -signal posterior anchors",
    ],
)
def test_the_tables_equal_chromhmms(chromhmm, inputs, tmp_path, command):
    command = command.replace(" ", " -noimage ", 1) + " OUT/table"
    theirs, ours = map(contents, run_both(chromhmm, inputs, tmp_path, command))
    assert list(ours) == list(theirs)
    # ChromHMM holds posteriors in single precision, which shows in the ten decimals of `Base`.
    relative = 1e-7 if "-posterior" in command else 0
    assert_same_table(theirs["table.txt"], ours["table.txt"], relative)


@pytest.mark.parametrize(
    "command",
    [
        "OverlapEnrichment -color 9,99,0 -t Title segments coords OUT/table",
        "NeighborhoodEnrichment segments anchors OUT/table",
    ],
)
def test_images_come_under_the_same_names(chromhmm, inputs, tmp_path, command):
    theirs, ours = run_both(chromhmm, inputs, tmp_path, command)
    assert list(contents(ours)) == list(contents(theirs))
    assert_same_table(contents(theirs)["table.txt"], contents(ours)["table.txt"])
    assert (ours / "table.png").read_bytes().startswith(b"\x89PNG")
    assert "</svg>" in (ours / "table.svg").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "MakeBrowserFiles segments track OUT/x",
        "MakeBrowserFiles -n 60 -gzip -lowmem segments track OUT/x",
        "MakeBrowserFiles -c colours -m labels segments track OUT/x",
        "ConvertGeneTable -l sizes -u OUT/u -v OUT/v genes Ref asm",
        "ConvertGeneTable -l sizes -u OUT/u -v OUT/v -noheader -w 9500 -gzip bare Ref asm",
        "ConvertGeneTable -l sizes -u OUT/u -v OUT/v -biggenepred big Ref asm",
    ],
)
def test_the_files_equal_chromhmms(chromhmm, inputs, tmp_path, command):
    assert_same_files(*run_both(chromhmm, inputs, tmp_path, command))


def test_a_gene_table_needs_no_bin_column(inputs, tmp_path):
    for name, rest in {"with": "genes", "without": "-nobin unbinned"}.items():
        folders = f"-u {tmp_path}/{name} -v {tmp_path}/{name}"
        assert run_ours(inputs, f"ConvertGeneTable -l sizes {folders} {rest} Ref asm") == 0
    assert_same_files(tmp_path / "with", tmp_path / "without")


SEGMENTS = "chr1\t0\t400\tE1\nchr1\t400\t1000\tE2\nchr1\t1000\t1400\tE1\n"


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "segments").write_text(SEGMENTS)
    (tmp_path / "f.bed").write_text("chr1\t300\t700\nchr1\t500\t900\n")
    return tmp_path


def test_minus_strand_anchors_are_mirrored_in_an_uneven_window(tiny):
    (tiny / "anchors").write_text("chr1\t899\t-\n")
    assert run_ours(tiny, "NeighborhoodEnrichment -noimage -l 1 -r 3 segments anchors out") == 0
    assert (tiny / "out.txt").read_text().splitlines()[:2] == [
        "State (Emission order)\t-200\t0\t200\t400\t600",
        "1\t1.75000\t0.00000\t0.00000\t0.00000\t1.75000",
    ]


def test_features_that_overlap_nothing_give_a_warning(tiny, capsys):
    (tiny / "f.bed").write_text("chr1\t5000\t6000\n")
    assert run_ours(tiny, "OverlapEnrichment segments f.bed out") == 0
    assert "no segment overlaps f.bed" in capsys.readouterr().err
    assert "1\t57.14286\tNaN" in (tiny / "out.txt").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftrack name=x\r\n" + SEGMENTS.replace("\n", "\r\n\r\n"),
        SEGMENTS.replace("\t", " "),
        "chrom\tstart\tend\tstate\n" + SEGMENTS,
        "".join(reversed(SEGMENTS.splitlines(keepends=True))),
    ],
)
def test_segments_as_people_save_them(tiny, text):
    (tiny / "segments").write_bytes(text.encode())
    assert run_ours(tiny, "OverlapEnrichment -noimage segments f.bed out") == 0
    rows = (tiny / "out.txt").read_text().splitlines()[1:]
    assert rows == ["1\t57.14286\t0.29167", "2\t42.85714\t1.94444", "Base\t100\t42.8571428571"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SEGMENTS + "chr1\t1450\t1600\tE1\n", "line 4: the start 1450 is no multiple"),
        (SEGMENTS + "chr1\t600\t800\tE1\n", "line 4: the segment at 600 overlaps"),
        (SEGMENTS + "chr1\t1600\t1400\tE1\n", "line 4: the end, 1400, is before"),
        (SEGMENTS + "chr1\t1400\t1600\n", "line 4: the state (column 4) is missing"),
        (SEGMENTS.replace("chr1", "1"), "share no chromosome name"),
        ("2\t2\tE\t-7.4\t1\nprobinit\t1\t0.98\n", "looks like a ChromHMM model"),
        ("", "no segments"),
    ],
)
def test_bad_segments_are_refused(tiny, capsys, text, cause):
    (tiny / "segments").write_text(text)
    assert run_ours(tiny, "OverlapEnrichment -noimage segments f.bed out") == 2
    assert cause in capsys.readouterr().err
    assert not (tiny / "out.txt").exists()


def test_an_input_is_never_overwritten(tiny):
    (tiny / "a.txt").write_text("chr1\t899\t-\n")
    assert run_ours(tiny, "NeighborhoodEnrichment -noimage segments a.txt a") == 2
    assert (tiny / "a.txt").read_text() == "chr1\t899\t-\n"


def test_browser_files_take_states_without_a_letter(tiny):
    (tiny / "segments").write_text(SEGMENTS.replace("E1", "Quies").replace("E2", "Tss"))
    assert run_ours(tiny, 'MakeBrowserFiles -nobrowserheader segments a"b out') == 0
    assert (
        (tiny / "out_dense.bed").read_text().startswith("chr1\t0\t400\tQuies\t0\t.\t0\t400\t0,0,")
    )


def test_enrichment_starts_without_heavy_imports(tiny):
    code = (
        "import sys; from genohmm.cli.main import main; assert main() == 0;"
        "assert not {'polars', 'cyclopts', 'matplotlib'} & sys.modules.keys()"
    )
    words = ["chromhmm", "OverlapEnrichment", "-noimage", "segments", "f.bed", "out"]
    subprocess.run([sys.executable, "-c", code, *words], cwd=tiny, check=True)

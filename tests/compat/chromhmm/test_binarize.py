import shutil

import numpy as np
import pytest

from alignments import Alignment, write_bam
from parity import assert_same_files, contents, run_both, run_ours

SIZES = {"chr1": 60_150, "chr2": 30_000, "chr10": 9_001, "chrEmpty": 5_000}


def simulated_starts(rng, length, peaks):
    background = rng.integers(0, length - 50, length // 100)
    centres = rng.integers(0, length, peaks)
    enriched = rng.normal(np.repeat(centres, rng.integers(5, 40, peaks)), 150)
    return np.concatenate([background, enriched, [0, 3, length - 50]]).clip(0, length - 50)


def simulated_alignments(rng, chrom, starts):
    flags = [0, 16, 0, 16, 99, 147, 83, 163, 65, 81, 0x400, 0x110, 0x800, 0x200, 4]
    cigars = ["50M", "5S45M", "20M3D27M", "10M2I38M", "10M30N10M"]
    for start in starts:
        flag = int(rng.choice(flags))
        tlen = int(rng.integers(100, 700)) * (-1 if flag & 16 else 1) * (flag & 1)
        mapq = 0 if flag == 4 else 30
        yield Alignment(chrom, int(start), flag, str(rng.choice(cigars)), tlen, mapq)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Simulated reads in both formats, and the signal and binary files made of them."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(1)
    (folder / "sizes").write_text("".join(f"{name}\t{n}\n" for name, n in SIZES.items()))
    for kind in ("bed", "bam", "pairs", "shuffled", "peaks"):
        (folder / kind).mkdir()
    for name in ("a", "b", "c", "d", "input", "input2"):
        reads = []
        for chrom, length in list(SIZES.items())[: 2 if name == "d" else 3]:
            starts = simulated_starts(rng, length, 2 if "input" in name else 12)
            reads += simulated_alignments(rng, chrom, starts)
        write_bam(folder / "bam" / name, SIZES, reads)
        write_bam(folder / "pairs" / name, SIZES, [read for read in reads if read.flag & 1])
        rows = [(r.chrom, r.start, r.start + 50, "-" if r.flag & 16 else "+") for r in reads]
        for kind, layout, some in [
            ("bed", "{0}\t{1}\t{2}\tr\t0\t{3}\n", rows),
            ("shuffled", "{3}\t{2}\tx\t{0}\t{1}\n", rows),
            ("peaks", "{0}\t{1}\t{2}\n", [(c, s, e + 500) for c, s, e, _ in rows[::40]]),
        ]:
            (folder / kind / name).write_text("".join(layout.format(*row) for row in some))
    shutil.copytree(folder / "bed", folder / "controls")
    shutil.copy(folder / "bed/input2", folder / "controls/input")
    tables = {
        "plain": "X b a/X A b/X A c/X A c/Y b d",
        "shared": "X b a input/X A b input/X A c input/Y b d input2",
        "own": "X b a input/X A b input2/X A c input/X C d/Y b c",
        "full": "X b a/X A b/Y b c/Y A d",
        "first": "X A a/Y A d",
        "second": "X C b/X B c",
    }
    for name, rows in tables.items():
        (folder / name).write_text(rows.replace(" ", "\t").replace("/", "\n") + "\n")
    for command in [
        "BinarizeBed -t signal -o control sizes bed shared unused",
        "BinarizeBed -t parts/one sizes bed first parts/one",
        "BinarizeBed -t parts/two sizes bed second parts/two",
    ]:
        assert run_ours(folder, command) == 0
    (folder / "order").write_text("two\none\n")
    (folder / "decimals").mkdir()
    values = np.where(rng.random((900, 2)) < 0.1, -1, rng.gamma(0.4, 4, (900, 2)).round(2))
    path = folder / "decimals/x_signal.txt"
    np.savetxt(path, values, "%g", "\t", header="X\tchr1\nB\tA", comments="")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "BinarizeBed -t OUT/t sizes bed plain OUT",
        "binarizebed -b 150 -n 30 -s 1 -e 0 -p 0.01 -gzip -t OUT/t sizes bed plain OUT",
        "BinarizeBed -center -strictthresh -t OUT/t sizes bed plain OUT",
        "BinarizeBed -f 6.5 sizes bed plain OUT",
        "BinarizeBed -g 14.5 -n -250 -t OUT/t sizes bed plain OUT",
        "BinarizeBed -colfields 3,4,1,0 sizes shuffled plain OUT",
        "BinarizeBed -center -colfields 3,4,1 sizes shuffled plain OUT",
        "BinarizeBed -t OUT/t -o OUT/o sizes bed shared OUT",
        "BinarizeBed -t OUT/t -o OUT/o -p 0.05 sizes bed own OUT",
        "BinarizeBed -c controls -u 0 -w 0 -p 0.01 -f 2 sizes bed shared OUT",
        "BinarizeBed -u 3 -w 20 -strictthresh -g 4 sizes bed own OUT",
        "BinarizeBed -splitrows -j 70 -t OUT/t -o OUT/o sizes bed shared OUT",
        "BinarizeBed -splitcols -m 2 -t OUT/t sizes bed full OUT",
        "BinarizeBed -splitcols -m 2 -k 1 sizes bed full OUT",
        "BinarizeBed -peaks -t OUT/t sizes peaks plain OUT",
        "BinarizeBed -peaks -s 150 -e 90 sizes peaks shared OUT",
        "BinarizeBed -peaks -splitrows -j 20 -i 1 sizes peaks full OUT",
        "BinarizeBam -t OUT/t -o OUT/o sizes bam shared OUT",
        "BinarizeBam -n 20 -s 7 -e 30 -b 50 -t OUT/t sizes bam plain OUT",
        "BinarizeBam -center -b 25 -t OUT/t sizes bam plain OUT",
        "BinarizeBam -paired -b 25 -t OUT/t sizes pairs own OUT",
        "BinarizeBam -paired -s 7 -e 30 -b 25 -t OUT/t sizes pairs plain OUT",
        "BinarizeBam -mixed -n 40 -b 25 -t OUT/t sizes bam plain OUT",
        "BinarizeBam -mixed -center -b 25 -t OUT/t sizes bam plain OUT",
        "BinarizeBam -peaks -b 25 -t OUT/t sizes bam plain OUT",
        "BinarizeSignal signal OUT",
        "BinarizeSignal -p 0.01 -f 3 -g 5 -strictthresh -gzip -splitrows -j 99 signal OUT",
        "BinarizeSignal -c control signal OUT",
        "BinarizeSignal -c control -u 2 -w 1 -p 0.02 signal OUT",
        "BinarizeSignal -p 0.01 decimals OUT",
        "BinarizeSignal -p 0.5 -f 2.7 -g 1.5 decimals OUT",
        "MergeBinary parts OUT",
        "MergeBinary -f order -gzip -splitrows -j 70 parts OUT",
        "MergeBinary -t signal parts OUT",
    ],
)
def test_the_files_equal_chromhmms(chromhmm, inputs, tmp_path, command):
    assert_same_files(*run_both(chromhmm, inputs, tmp_path, command))


@pytest.mark.parametrize("flags", ["", "-paired", "-mixed -f 2"])
def test_the_k562_reads_give_chromhmms_files(chromhmm, real_data, tmp_path, flags):
    (tmp_path / "sizes").write_text("chr1\t249250621\n")
    rows = (f"K562\t{mark}\tK562_{mark}.bam\tK562_Input.bam\n" for mark in ("H3K4me3", "H3K36me3"))
    (tmp_path / "table").write_text("".join(rows))
    command = f"BinarizeBam {flags} sizes {real_data}/chip_seq table OUT"
    assert_same_files(*run_both(chromhmm, tmp_path, tmp_path, command))


def test_stacked_cells_keep_their_own_columns(inputs, tmp_path):
    assert run_ours(inputs, f"BinarizeBed -stacked sizes bed full {tmp_path}/stacked") == 0
    assert run_ours(inputs, f"BinarizeBed sizes bed full {tmp_path}/apart") == 0
    stacked = contents(tmp_path)["stacked/genome_chr1_binary.txt"].splitlines()
    apart = contents(tmp_path)["apart/X_chr1_binary.txt"].splitlines()
    assert stacked[:2] == ["genome\tchr1", "X_A\tX_b\tY_A\tY_b"]
    assert [row[:3] for row in stacked[2:]] == apart[2:]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("BinarizeBed -centre sizes bed plain OUT", "no flag -centre"),
        ("BinarizeBed -b 0 sizes bed plain OUT", "-b takes a whole number from 1"),
        ("BinarizeBed -p nan sizes bed plain OUT", "-p takes a number from 0 to 1"),
        ("BinarizeBed sizes bed plain", "takes 4 arguments"),
        ("BinarizeBed -b", "-b needs a value"),
        (
            "BinarizeBed sizes peaks plain OUT",
            "line 1: the read has no strand (+ or -); use -center",
        ),
        ("BinarizeBam -paired -n 5 sizes bam plain OUT", "-paired excludes"),
        ("BinarizeBed -splitcols -k 4 sizes bed full OUT", "makes 1 group"),
        ("BinarizeSignal bed OUT", "no file there has _signal"),
        ("BinarizeSignal -c signal signal OUT", "no file there has _controlsignal"),
        ("BinarizeBam -paired sizes bam plain OUT", "not paired; use -mixed"),
        ("BinarizeBed -splitcols sizes bed plain OUT", "one row for each cell and mark"),
        ("Binarize", "no command Binarize"),
    ],
)
def test_bad_commands_are_refused_and_write_nothing(inputs, tmp_path, capsys, command, cause):
    assert run_ours(inputs, command.replace("OUT", str(tmp_path / "out"))) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_failure_in_the_last_cell_leaves_no_file(inputs, tmp_path, capsys):
    (tmp_path / "empty").touch()
    (tmp_path / "table").write_text(f"X\tA\ta\nY\tA\t{tmp_path}/empty\n")
    assert run_ours(inputs, f"BinarizeBed sizes bed {tmp_path}/table {tmp_path}/out/deep") == 2
    assert "empty: it holds no reads" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_cell_name_cannot_leave_the_folder(inputs, tmp_path):
    (tmp_path / "table").write_text("../X\tA\ta\n")
    assert run_ours(inputs, f"BinarizeBed sizes bed {tmp_path}/table {tmp_path}/out") == 2
    assert list(contents(tmp_path)) == ["table"]


def test_a_chromosome_without_control_reads_is_left_out_of_every_cell(inputs, tmp_path, capsys):
    (tmp_path / "table").write_text("X\tA\ta\tinput\nY\tA\ta\td\n")
    assert run_ours(inputs, f"BinarizeBed sizes bed {tmp_path}/table {tmp_path}/out") == 0
    assert "Y: left out chr10, where no control has a read" in capsys.readouterr().err
    assert [name for name in contents(tmp_path / "out") if "chr10" in name] == [
        "X_chr10_binary.txt"
    ]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("B\n0\n", "last, partial bin"),
        ("A\n0\n1\n", "both have A"),
        ("B\n0\n3\n", "line 4"),
        ("B\n0\n\n1\n", "line "),
    ],
)
def test_files_that_do_not_fit_are_not_merged(tmp_path, capsys, second, cause):
    for name, text in {"one": "A\n0\n1\n", "two": second}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "x_binary.txt").write_text("X\tchr1\n" + text)
    assert run_ours(tmp_path, "MergeBinary in out") == 2
    assert cause in capsys.readouterr().err


def test_version_and_help(tmp_path, capsys):
    for command in ("Version", "--help", "BinarizeBam --help"):
        assert run_ours(tmp_path, command) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("This is Version 1.24 of ChromHMM")
    assert "MergeBinary" in printed
    assert "-paired" in printed


def test_a_shortened_chromosome_gives_warnings(inputs, tmp_path, capsys):
    (tmp_path / "sizes").write_text("chr1\t1000\n")
    assert run_ours(inputs, f"BinarizeBam {tmp_path}/sizes bam second {tmp_path}/out") == 0
    warned = capsys.readouterr().err
    assert "different assemblies" in warned
    assert "reads outside the whole bins" in warned
    assert len(contents(tmp_path / "out")["X_chr1_binary.txt"].splitlines()) == 2 + 5

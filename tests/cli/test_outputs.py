"""Every command, on files whose names mean something to a shell, a page or a spreadsheet."""

import csv
import os
import re
import shlex
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pytest

from alignments import Alignment, write_bam
from binary_files import binary_text, save
from genohmm.cli.main import COMMANDS, main, native_app
from genohmm.compat import chromhmm
from genohmm.demo.inputs import Simulation, chip, chromatin, diff, dna, expression, methylation
from genohmm.demo.inputs.nucleosome import write_nucleosomes
from genohmm.errors import InputWarning
from genohmm.report.folder import OutputFolder

MARKUP = "<blink>&x"
CHROMS = [f"=1+{MARKUP}/../../../up", f"@{MARKUP}"]
CELL, MARK, STATE = f"../../{MARKUP}\x01", f"=A1{MARKUP}/../../../m", f"=B2{MARKUP}/../../../s"

# In an order in which each finds its input. The results of `a b` go to results/a-b.
RUN, NUCLEOSOMES = "results/chromatin-run", "results/nucleosome-call/segments.bed"
BINARY, GENES = "results/chromatin-binarize", "--annotation genes.gtf"
NATIVE = {
    "chromatin binarize": "samples.tsv --counts",
    "chromatin learn": f"{BINARY} --states 3 --emission counts --browser --borders --max-iter 3",
    "chromatin run": f"samples.tsv --states 3 {GENES} --draws 9",
    "chromatin name": f"{RUN}/model.json",
    "chromatin segment": f"{RUN}/model.json {RUN}/binary --names names.tsv --browser --posteriors",
    "chromatin select": f"{BINARY} --max-states 3 --starts 1",
    "chromatin compare": f"{RUN}/model.json results/chromatin-learn/model.json",
    "chromatin changes": f"{RUN} '{CELL}' neuron {GENES}",
    "chromatin enrich": f"results/chromatin-segment/neuron_3_segments.bed {GENES}",
    "dna count": "bacterium.fa -k 2 --per-record",
    "dna segment": f"bacterium.fa --states 2 --order 1 --starts 1 {GENES}",
    "nucleosome call": "midpoints.bedGraph --sizes chrom.sizes",
    "nucleosome train": f"genome.fa --map {NUCLEOSOMES}",
    "nucleosome predict": "results/nucleosome-train/model.json genome.fa",
    "nucleosome evaluate": f"genome.fa --map {NUCLEOSOMES} --test '{CHROMS[1]}'",
    "expression train": "rna/rna.bw --annotation rna/genes.gtf",
    "expression predict": "results/expression-train/model.json rna/rna.bw",
    "expression evaluate": "rna/rna.bw --annotation rna/genes.gtf --folds 2",
    "chip call": "--treatment treatment.bed --control control.bed",
    "diff call": "wt1.bedGraph ko1.bedGraph",
    "methylation call": "medip.tsv --columns r1,r2 --order 1",
    "methylation strands": "CpG_report.txt",
}
# These refuse a name with a slash, so theirs have none.
FORMULA = f"={MARKUP}"
LEARNED = "results/LearnModel"
MODEL, SEGMENTS = f"{LEARNED}/model_3.txt", f"{LEARNED}/{FORMULA}_3_segments.bed"
CHROMHMM = {
    "BinarizeBed": "-t OUT c/sizes c c/beds OUT",
    "BinarizeBam": "c/sizes c c/bams OUT",
    "BinarizeSignal": "c/signal OUT",
    "MergeBinary": "c/parts OUT",
    "ConvertGeneTable": "-l c/sizes -nobin -u OUT -v OUT c/genes Gene x",
    "LearnModel": "-r 3 -noautoopen -printposterior -u c/COORDS results/BinarizeBed OUT 3 x",
    "MakeSegmentation": f"-printstatebyline {MODEL} results/BinarizeBed OUT",
    "MakeBrowserFiles": f"-m c/labels '{SEGMENTS}' '\"{FORMULA}' OUT/a",
    "OverlapEnrichment": f"-m c/labels '{SEGMENTS}' c/COORDS/x OUT/a",
    "NeighborhoodEnrichment": f"-m c/labels '{SEGMENTS}' c/anchors OUT/a",
    "Reorder": f"-m c/labels {MODEL} OUT",
    "CompareModels": f"{LEARNED}/emissions_3.txt results/Reorder OUT/a",
    "StatePruning": f"{LEARNED} OUT",
    "EvalSubset": f"{MODEL} results/BinarizeBed {LEARNED} OUT/a 10",
}
ALL = NATIVE | CHROMHMM
LENGTH = 60_000
# Other programs read these by their names, which must therefore stay as they are.
FOR_PROGRAMS = re.compile(r"(_binary|_signal|_posterior|_statebyline|model_\d|elim_.*|\.x)\.txt$")

pytestmark = pytest.mark.filterwarnings("ignore")


def simulate(folder, writers):
    folder.mkdir(exist_ok=True)
    simulation = Simulation(folder.joinpath, 2 * LENGTH)
    simulation.sizes = dict.fromkeys(CHROMS, LENGTH)
    for write in writers:
        write(simulation)
    save(folder, "chrom.sizes", "".join(f"{chrom}\t{LENGTH}\n" for chrom in CHROMS))


def write_native_inputs(folder):
    writers = [chromatin.write_reads, dna.write_genome, write_nucleosomes, chip.write_reads]
    writers += [diff.write_counts, methylation.write_medip, methylation.write_cpg_report]
    simulate(folder, writers)
    simulate(folder / "rna", [expression.write_expression])
    sheet = (folder / "samples.tsv").read_text()
    save(
        folder,
        "samples.tsv",
        sheet.replace("stem\t", f"{CELL}\t").replace("H3K4me1\t", f"{MARK}\t"),
    )
    save(folder, "names.tsv", f"1\t{STATE}\n2\t+{MARKUP}\n3\t-{MARKUP}\n")


def write_chromhmm_inputs(folder):
    chrom, marks = CHROMS[1], (FORMULA, f"+{MARKUP}")
    save(folder, "sizes", f"{chrom}\t{LENGTH}\n")
    for number, mark in enumerate(marks):
        starts = [s for s in range(0, LENGTH, 200) if s // 1000 % 10 == number] * 20
        save(folder, f"{number}.bed", "".join(f"{chrom}\t{s}\t{s + 50}\t+\n" for s in starts))
        write_bam(folder / f"{number}.bam", {chrom: LENGTH}, [Alignment(chrom, s) for s in starts])
        save(folder / "parts" / str(number), "a_binary", binary_text(FORMULA, chrom, [mark], ["1"]))
    for kind in ("bed", "bam"):
        rows = (f"{FORMULA}\t{mark}\t{number}.{kind}\n" for number, mark in enumerate(marks))
        save(folder, f"{kind}s", "".join(rows))
    save(folder / "signal", "a_signal", binary_text(FORMULA, chrom, marks, ["12", "90"]))
    save(folder, "genes", f"g\t{chrom}\t+\t10\t90\t10\t90\t1\t10,\t90,\n")
    save(folder, "labels", f"E1\t{FORMULA}\n")
    save(folder, "anchors", f"{chrom}\t6000\t+\n")
    save(folder / "COORDS/x", f"{FORMULA}.bed", f"{chrom}\t0\t900\n")


def run(command, out, *options):
    if command in NATIVE:
        return main([*command.split(), *shlex.split(NATIVE[command]), "--out", str(out), *options])
    words = shlex.split(CHROMHMM[command])
    return main(["chromhmm", command, *(word.replace("OUT", str(out)) for word in words)])


def place_of(command):
    return Path("results", command.replace(" ", "-"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The working folder after every command, and the files that each made or changed."""
    root = tmp_path_factory.mktemp("outputs")
    (work := root / "a/b/c/work").mkdir(parents=True)
    write_native_inputs(work)
    write_chromhmm_inputs(work / "c")
    changed = {}
    with chdir(work), pytest.MonkeyPatch.context() as patch:
        # No database knows this genome, and none may be asked.
        patch.setattr("socket.socket.connect", None)
        for command in ALL:
            out = work / place_of(command)
            if command in NATIVE:
                with OutputFolder(out, command=command) as earlier:
                    earlier.path("stale.bed").touch()
            save(out, "notes", "mine")
            before = contents(root)
            if run(command, place_of(command)) == 0:
                changed[command] = {path for path, _ in before.items() ^ contents(root).items()}
    return work, changed


def results(finished, command, *suffixes):
    return [path for path in finished[1][command] if path.suffix in suffixes and path.exists()]


def test_no_command_is_left_out():
    app = native_app()
    groups = set(COMMANDS) - {"demo", "rhom"}
    assert {f"{g} {name}" for g in groups for name in app[g] if name[0] != "-"} == NATIVE.keys()
    assert chromhmm.COMMANDS.keys() - {"Version"} == CHROMHMM.keys()


@pytest.mark.parametrize("command", ALL)
def test_only_its_folder_changes_and_nothing_there_is_lost_or_stale(finished, command):
    work, changed = finished
    out = work / place_of(command)
    assert changed[command]
    assert all(path.is_relative_to(out) for path in changed[command])
    assert (out / "notes").read_text() == "mine"
    if command in NATIVE:
        assert list(out.rglob("stale.bed")) == [out / "superseded/1/stale.bed"]


@pytest.mark.parametrize("command", ALL)
def test_names_stay_text(finished, command):
    for page in results(finished, command, ".html"):
        assert "<blink" not in page.read_text()
    for document in results(finished, command, ".xml", ".svg"):
        assert not [tag for tag in ElementTree.parse(document).iter() if "blink" in tag.tag]
    for table in results(finished, command, ".tsv", ".txt"):
        if not FOR_PROGRAMS.search(table.name):
            rows = csv.reader(table.read_text().splitlines(), delimiter="\t")
            assert not [c for row in rows for c in row if re.match(r"[=@]|[-+].*blink", c)], table


@pytest.mark.parametrize("command", ALL)
def test_every_bed_row_lies_on_its_chromosome(finished, command):
    for bed in results(finished, command, ".bed"):
        for line in bed.read_text().splitlines():
            if line.startswith("track"):
                assert re.fullmatch(r'track( \w+=("[^"\x00-\x1f]*"|\d))+', line)
            elif not line.startswith("browser"):
                chrom, start, end, *_ = line.split("\t")
                assert chrom in CHROMS
                assert 0 <= int(start) < int(end) <= LENGTH, bed


@pytest.mark.parametrize("command", ALL)
def test_an_input_that_is_linked_into_the_folder_is_kept(finished, command, tmp_path, capsys):
    """One result's name is a symbolic link to an input, and every other a hard link."""
    work, changed = finished
    with chdir(work):
        paths = (Path(word) for word in shlex.split(ALL[command]))
        inputs = [path for path in paths if path.exists() and path != Path("c/COORDS")]
        given = next(filter(Path.is_file, inputs), None) or min(
            path for path in inputs[0].rglob("*") if re.search("_binary|_signal|model_", path.name)
        )
        content, out = given.read_bytes(), work / place_of(command)
        written = (path for path in changed[command] if path.exists())
        names = sorted(p.relative_to(out) for p in written if p.parent.name not in ("kept", "1"))
        for number, name in enumerate(names):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (os.link if number else os.symlink)(given.absolute(), tmp_path / name)
        assert run(command, tmp_path, "--no-report") == 2
        assert "would overwrite this input" in capsys.readouterr().err
        assert given.read_bytes() == content
        assert all((tmp_path / name).samefile(given) for name in names)


@pytest.mark.parametrize(("cell", "chrom"), [("../../up", "c"), ("C", "/../../up")])
@pytest.mark.parametrize(
    "command",
    [
        "LearnModel -init random -printposterior in a/b 2 x",
        "MergeBinary . a/b",
        "BinarizeSignal in a/b",
    ],
)
def test_chromhmms_commands_refuse_a_slash_in_a_name(tmp_path, capsys, command, cell, chrom):
    for name in ("a_binary", "a_signal"):
        save(tmp_path / "in", name, binary_text(cell, chrom, "AB", ["00", "11", "01"]))
    with chdir(tmp_path):
        assert main(["chromhmm", *command.split()]) == 2
    assert "cannot be a file's name" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_chromhmms_commands_name_what_an_earlier_run_left(tmp_path):
    save(tmp_path / "in", "a_signal", binary_text("C", "c", "A", ["1"]))
    save(tmp_path / "out", "Old_c_binary.txt", "")
    save(tmp_path / "out", "C_c_binary.txt.gz", "")
    with chdir(tmp_path), pytest.warns(InputWarning, match="C_c_binary.txt.gz, Old_c_binary.txt$"):
        chromhmm.run(["BinarizeSignal", "in", "out"])


def test_rhom_keeps_to_the_sequences_folder_and_spares_linked_input(tmp_path, capsys):
    fasta = "".join(f">{chrom}\nACGTTGCAAT\n" for chrom in CHROMS)
    files = {"s.fa": fasta, "m": "model 0 nstate 1", "list": "s.fa", "em": "nb_sel 1 niter 1"}
    for name, text in files.items():
        save(tmp_path, name, text)
    with chdir(tmp_path):
        command = ["rhom", "-model", "m", "-seq", "list", "-em", "em"]
        assert main(command) == 0
        assert len(list(tmp_path.glob("s.*.rhom"))) == len(CHROMS)
        (tmp_path / "list.trace").unlink()
        os.link("s.fa", "list.trace")
        assert main(command) == 2
    assert "would overwrite an input" in capsys.readouterr().err


def test_a_call_of_nothing_is_an_ordinary_result(tmp_path):
    flat = save(tmp_path, "a", "".join(f"c\t{200 * n}\t{200 * n + 200}\t5\n" for n in range(500)))
    assert main(["chip", "call", "--treatment", str(flat), "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/segments.bed").read_text() == ""
    assert {"summary.json", "report.html"} <= {path.name for path in (tmp_path / "out").iterdir()}

"""Input past a limit in docs/limits.md is refused, by a process that has 2 GB."""

import gzip
import re
import subprocess
import sys

import pytest

from binary_files import TINY_BINARY

FAR = 10**15
# 4 GB of text in a file of 4 MB.
ENDLESS = gzip.compress(b"1" * (1 << 22)) * 1000
MODEL = '{"format": "genohmm-model", "version": 1, "metadata": %s}'
GENBANK = "LOCUS       x 4 bp DNA\nFEATURES             Location/Qualifiers\n     CDS%s\n"
FILES = {
    "ok_binary.txt": TINY_BINARY,
    "ok.fa": ">c\nACGTACGT\n",
    "ok.bed": "c\t0\t200\tE1\n",
    "line": ENDLESS,
    "header.fa": gzip.compress(b">") + ENDLESS,
    "line.gb": gzip.compress(b"LOCUS       x 4 bp DNA\n") + ENDLESS,
    "record.bam": gzip.compress(b"BAM\1" + bytes(8) + b"\xff" * 4) + ENDLESS,
    "far.bed": f"c\t0\t{FAR // 10}\tE1\t0\t+\n",
    "far.bedGraph": f"c\t0\t{FAR}\t1\n",
    "far.wig": f"fixedStep chrom=c start=1 step={FAR}\n1\n2\n",
    "far.gtf": f'c\tx\texon\t1\t{FAR}\t.\t+\t.\tgene_id "g";\n',
    "far.sizes": f"c\t{FAR}\n",
    "far.sam": f"@SQ\tSN:c\tLN:{FAR // 10}\n",
    "far.tsv": f"chrom\tpos\ta\nc\t{FAR}\t1\n",
    "far.cpg": f"c\t{FAR}\t+\t1\t1\tCG\n",
    "long.sizes": "c\t4000000000\n",
    "longest.sizes": "c\t17000000000\n",
    "ok.reads": "c\t500\t550\tr\t0\t+\n",
    "sheet": "S\tA\tok.reads\n",
    "states.txt": "2049\t1\tE\n",
    "deep.json": MODEL % ("[" * 102 + "]" * 102),
    "deeper.json": MODEL % ("[" * 10**6),
    "deep.gb": GENBANK % (" " * 13 + "join(" * 10**4 + "1..2" + ")" * 10**4)
    + "ORIGIN\n        1 acgt\n//\n",
}
LINE, POSITION = "longer than 16 MB", "past any chromosome"
COMMANDS = {
    "chromatin learn ok_binary.txt --states 2049": "2048",
    "chromatin learn ok_binary.txt --states 1000000000": "2048",
    "chromhmm LearnModel . out 2049 x": "2,048",
    "chromatin select ok_binary.txt --max-states 201": "200",
    "chromatin segment states.txt ok_binary.txt": "2,048",
    "chromatin run sheet --draws 10001": "10000",
    "dna segment ok.fa --states 33": "32",
    "dna segment ok.fa --order 9": "to 8",
    "dna count ok.fa -k 15": "14",
    "methylation call far.tsv --columns a --order 6": "5",
    "chromatin learn line --states 2": LINE,
    "chromatin segment line ok_binary.txt": LINE,
    "chromatin binarize line": LINE,
    "chromatin enrich line --features ok.bed": LINE,
    "dna count header.fa -k 1": LINE,
    "dna count line.gb -k 1": LINE,
    "nucleosome call record.bam": "256 MB",
    "chromatin segment deep.json ok_binary.txt": "nested more than 100",
    "chromatin segment deeper.json ok_binary.txt": "nested more than 100",
    "dna count deep.gb -k 1": "damaged genbank",
    "chromatin enrich far.bed --features ok.bed": POSITION,
    "chromatin enrich ok.bed --features far.bed": POSITION,
    "chromatin enrich ok.bed --annotation far.gtf": POSITION,
    "chip call --treatment far.bed": POSITION,
    "chip call --treatment far.sam": POSITION,
    "diff call far.bedGraph far.wig": POSITION,
    "nucleosome call far.wig": POSITION,
    "methylation call far.tsv --columns a": POSITION,
    "methylation strands far.cpg": "outside the chromosome",
    "chromatin binarize sheet --chrom-sizes far.sizes": POSITION,
    "chromatin binarize sheet --chrom-sizes longest.sizes --bin-size 1": "use larger bins",
    "chromatin binarize sheet --chrom-sizes long.sizes --bin-size 1": "not enough memory",
    "chromatin enrich ok.bed --features ok.bed --anchors ok.bed --flank 999999999": "10,000",
}
CALLS = {
    "gh.HMM(np.full(2049, 1 / 2049), np.eye(2049), gh.Poisson(np.ones(2049)))": "2048",
    "gh.Markov(np.broadcast_to(0.25, (1, 4**11, 4)))": "4,194,304",
    "gh.MultivariateGaussian(np.zeros((1, 513)), np.eye(513)[None])": "512",
    "gh.NegativeBinomialDuration(1001, 0.5)": "1000",
    "gh.NegativeBinomialDuration(2, 0.5, 10**12)": "100000",
    "gh.TabulatedDuration(np.full(100_001, 1 / 100_001))": "100,?000",
}
# One process for all cases, as each would else spend most of its time on imports.
SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
import numpy as np
import genohmm as gh
from genohmm.cli.main import main

sys.stderr = sys.stdout
for case in sys.argv[1:]:
    try:
        print("status", eval(case) if case.startswith("gh.") else main(case.split()), end="\\0")
    except gh.InputError as error:
        print(error, "status 2", end="\\0")
"""


def write_files(folder):
    for name, content in FILES.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("limits"))
    command = [sys.executable, "-c", SCRIPT, *COMMANDS, *CALLS]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert {path.name for path in folder.iterdir()} == FILES.keys()
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return dict(zip(COMMANDS | CALLS, done.stdout.split("\0"), strict=False))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(("case", "cause"), (COMMANDS | CALLS).items())
def test_input_past_a_limit_is_refused(said, case, cause):
    assert re.search(f"(?s)({cause}).*status 2$", said[case]), said[case]

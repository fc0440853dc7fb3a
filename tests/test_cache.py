"""Arrays in temporary files, and commands whose data go there."""

import subprocess
import sys

import numpy as np
import pytest

import genohmm as gh
from genohmm import cache, cache_files
from genohmm.cli.main import main
from genohmm.demo import inputs
from genohmm.demo.inputs import chromatin, dna, expression, nucleosome
from genohmm.fit.references import Reference, UnseenError
from genohmm.io.bigwig import bigwig_sizes, read_bigwig
from genohmm.io.sequences import read_genome
from genohmm.io.tracks import cached_text_track, read_track


def run_python(code, *arguments):
    command = [sys.executable, "-B", "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_kept_and_joined_arrays_are_equal_and_leave_no_file(tiny_cache):
    random = np.random.default_rng(1)
    arrays = [random.random((n, 3)) for n in (1, 5000, 0, 7)]
    others = [np.arange(3, dtype=np.int8), arrays[1][::2, 1], arrays[1].T, np.arange(9) > 4]
    for given, kept in [(array, cache.keep(array)) for array in arrays + others]:
        np.testing.assert_array_equal(kept, given, strict=True)
        assert kept.flags.aligned
        assert cache.holds(kept) == bool(given.size)
    whole = cache.joined(arrays)
    cache.release()
    assert cache.holds(whole[2:, 1])
    np.testing.assert_array_equal(whole, np.concatenate(arrays), strict=True)
    assert not list(tiny_cache.iterdir())


def test_a_pass_over_the_cache_holds_little_of_it():
    done = run_python("""
import numpy as np, re
from genohmm import cache
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
before = peak()
ones = cache.joined(np.ones(1 << 20, np.uint8) for _ in range(256))
assert sum(map(np.count_nonzero, cache.pieces(ones))) == 256 << 20
print(peak() - before)
""")
    assert int(done.stdout) < 100


def test_a_forked_child_leaves_its_parents_arrays_alone():
    done = run_python("""
import numpy as np, os
from genohmm import cache
cache.MEMORY_BYTES = 0
first, (wait, go) = cache.keep(np.zeros(9)), os.pipe()
if not os.fork():
    os.read(wait, 1), cache.keep(np.full(9, 2.0)), os._exit(0)
ours = cache.keep(np.ones(9))
os.write(go, b"!"), os.wait()
print(ours.sum())
""")
    assert done.stdout == "9.0\n"


def test_only_the_files_of_killed_runs_are_cleared(tiny_cache):
    run_python("""
import numpy as np, os
from genohmm import cache, cache_files
cache.MEMORY_BYTES = 0
with cache_files.visible():
    kept = cache.keep(np.ones(9))
    os.kill(os.getpid(), 9)
""")
    (abandoned,) = tiny_cache.iterdir()
    with cache_files.visible():
        live = [cache.joined([np.full(9, value)]) for value in (1, 2)]
        assert not abandoned.exists()
        assert [Reference.to(array[3:]).load().sum() for array in live] == [6, 12]
    assert not list(tiny_cache.iterdir())
    assert live[1].sum() == 18


def test_a_named_file_goes_with_its_arrays(tiny_cache):
    with cache_files.visible():
        for _ in range(3):
            array = cache.joined([np.ones(9)])
        assert list(tiny_cache.iterdir()) == [Reference.to(array).path]


def test_a_forked_child_leaves_its_parents_files_alone(tiny_cache):
    done = run_python("""
import numpy as np, os
from genohmm import cache, cache_files
from genohmm.fit.references import Reference
cache.MEMORY_BYTES = 0
with cache_files.visible():
    array = cache.joined([np.ones(9)])
    if not os.fork():
        del array
        raise SystemExit
    os.wait()
    print(Reference.to(array).load().sum())
""")
    assert done.stdout == "9.0\n"


def test_an_interrupted_write_leaves_later_arrays_aligned(tiny_cache, monkeypatch):
    def interrupted(array):
        yield array[:3]
        raise KeyboardInterrupt

    first = cache.keep(np.ones(9))
    with monkeypatch.context() as patch:
        patch.setattr(cache, "pieces", interrupted)
        with pytest.raises(KeyboardInterrupt):
            cache.keep(np.ones(9, np.int8))
    later = cache.keep(np.arange(9.0))
    assert later.flags.aligned
    assert (first.sum(), later.sum()) == (9, 36)


def test_the_cache_works_without_what_windows_lacks(tiny_cache):
    done = run_python("""
import mmap, numpy as np, os, sys, tempfile, threading
import genohmm.errors
sys.platform, sys.modules["fcntl"] = "win32", None
del os.pwrite, os.register_at_fork, mmap.MADV_DONTNEED
from genohmm import cache, cache_files
cache.MEMORY_BYTES = 0
with cache_files.visible():
    whole = cache.joined([cache.keep(np.ones(9)), cache.keep(np.arange(3.0))])
print(cache.holds(whole), whole.sum())
""")
    assert done.stdout == "True 12.0\n"


def test_a_file_that_lags_behind_is_not_believed(tiny_cache):
    with cache_files.visible():
        array = cache.joined([np.ones(9)])
        reference = Reference.to(array)
        with reference.path.open("r+b") as file:
            file.write(bytes(8))
        with pytest.raises(UnseenError):
            reference.load()


def test_a_missing_folder_is_named(tiny_cache):
    tiny_cache.rmdir()
    with pytest.raises(gh.InputError, match=f"{tiny_cache}: cannot keep.*GENOHMM_CACHE"):
        cache.joined([np.ones(9)])


@pytest.mark.parametrize("order", [0, 1, 4])
def test_words_across_the_pieces_of_a_cached_sequence(tiny_cache, monkeypatch, order):
    monkeypatch.setattr(cache, "PIECE_BYTES", 50)
    symbols = np.random.default_rng(1).choice(np.int8([-1, 0, 1, 2, 3]), 400, p=[0.04] + [0.24] * 4)
    emission, lengths = gh.Markov(np.full((1, 4**order, 4), 0.25)), [48, 52, 51, 2, 1, 246]
    codes = emission.prepare(cache.keep(symbols), lengths).codes
    assert cache.holds(codes)
    np.testing.assert_array_equal(codes, emission.prepare(symbols, lengths).codes, strict=True)


def test_a_wrong_value_in_the_cache_is_named_by_its_own_place(tiny_cache, monkeypatch):
    monkeypatch.setattr(cache, "PIECE_BYTES", 50)
    values = np.zeros(400, np.int8)
    values[333] = -7
    cached, markov = cache.keep(values), gh.Markov(np.full((1, 4, 4), 0.25))
    with pytest.raises(gh.InputError, match="position 133 of sequence 1 holds -7"):
        markov.prepare(cached, [200, 200])
    for x, lengths in [(cached, [200, 200]), (np.split(cached, 2), None)]:
        with pytest.raises(gh.InputError, match="position 133 of sequence 1 holds -7"):
            gh.Poisson([1.0]).prepare(x, lengths)


@pytest.mark.parametrize("header", [b">long\n", b""])
def test_a_record_longer_than_a_piece_of_the_reader(tmp_path, header):
    lines = 140_000
    (tmp_path / "long.fa").write_bytes(header + (b"ACGTTGCAAA" * 7 + b"\n") * lines + b">b\nGG\n")
    long, short = read_genome(tmp_path / "long.fa")
    assert (long.name, short.name, short.symbols.tolist()) == ("long", "b", [2, 2])
    np.testing.assert_array_equal(long.symbols, np.tile([0, 1, 2, 3, 3, 2, 1, 0, 0, 0], 7 * lines))


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4], [1, 0, 2, 3, 4], [0, 3, 1, 2, 4]])
def test_a_cached_track_in_any_order(tmp_path, tiny_cache, rows):
    lines = ["b 0 5 1", "b 5 9 0", "b 20 21 NA", "a 3 4 2.5", "a 7 8 1"]
    (path := tmp_path / "t.bedGraph").write_text("\n".join(lines[row] for row in rows))
    parts = cached_text_track(path)
    found = [(chrom, *row) for chrom, part in parts.items() for row in zip(*part, strict=True)]
    assert found == read_track(path).table.rows()


def contents(path):
    if path.suffix != ".bw":
        return path.read_bytes()
    parts = read_bigwig(path, list(bigwig_sizes(path)))
    return [value.repeat(end - start).tobytes() for start, end, value in parts]


JOBS = {
    "dna": (dna.write_genome, ["dna segment bacterium.fa --states=2 --order=3 --starts=1"]),
    "chromatin": (chromatin.write_binary, ["chromatin learn . --states=3 --starts=1 --posteriors"]),
    "nucleosome": (
        nucleosome.write_nucleosomes,
        [
            "nucleosome train genome.fa --map=true_nucleosomes.bed",
            "nucleosome predict trained/model.json genome.fa",
        ],
    ),
    "expression": (
        expression.write_expression,
        [
            "expression train rna.bw --annotation=genes.gtf --method=paper",
            "expression predict trained/model.json rna.bw",
        ],
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_cache_changes_no_result(job, tmp_path, monkeypatch, request):
    simulate, (*training, command) = JOBS[job]
    simulate(inputs.Simulation(tmp_path.joinpath, 200_000))
    monkeypatch.chdir(tmp_path)

    def results(command, out):
        assert main([*command.split(), "--no-report", f"--out={out}"]) == 0
        files = (path for path in (tmp_path / out).iterdir() if path.name != "summary.json")
        return {path.name: contents(path) for path in files}

    for each in training:
        results(each, "trained")
    in_memory = results(command, "a")
    request.getfixturevalue("tiny_cache")
    monkeypatch.setattr("genohmm.io.bigwig._BLOCK_BASES", 7001)
    writes, append = [], cache_files.File.append
    monkeypatch.setattr(cache_files.File, "append", lambda *a: writes.append(1) or append(*a))
    assert results(command, "b") == in_memory
    assert writes

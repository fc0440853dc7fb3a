import numpy as np
import pybigtools
import pytest

from genohmm.errors import InputError
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.tracks import read_track

ROWS = [("chr1", 0, 5, 1.5), ("chr1", 10, 15, -2.0), ("chr2", 99, 100, 3.0)]
TEXTS = {
    "bedGraph": "track type=bedGraph\nchr2\t99\t100\t3\nchr1\t0\t5\t1.5\nchr1\t10\t15\t-2\n",
    "bedGraph with gaps": "chr1 0 5 1,5\nchr1 5 10 nan\nchr1 10 15 -2\nchr2 99 100 3\n",
    "variableStep": "variableStep chrom=chr1 span=5\n1 1.5\n11\t-2\nvariableStep chrom=chr2\n100 3",
    "fixedStep": "track type=wiggle_0\r\nfixedStep chrom=chr1 start=1 step=10 span=5\r\n1.5\r\n"
    "# note\r\n\r\n-2\r\nfixedStep chrom=chr2 start=99 step=1\r\nNaN\r\n3\r\n",
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_tracks_give_one_table(tmp_path, form):
    (tmp_path / "t").write_text(TEXTS[form])
    track = read_track(tmp_path / "t")
    assert track.table.rows() == ROWS
    assert track.sizes == {"chr1": 15, "chr2": 100}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t0\t5\t1\nchr1\t4\t9\t1\n", "line 2: chr1:4-9 overlaps"),
        ("chr1\t0\t5\n", "expected the columns chrom, start, end, value"),
        ("fixedStep chrom=a step=1\n1\n", "line 1: fixedStep needs a start"),
        ("fixedStep chrom=a start=1\n1 2\n", "line 2: expected a value"),
        ("variableStep chrom=a\n0 2\n", "line 2: wiggle positions count from 1"),
        ("variableStep chrom=a\n1 x\n", "line 2: value 'x' is not"),
        ("5\nfixedStep chrom=a start=1\n1\n", "line 1: a value stands before"),
        ("a\t0\t9\t1.5\nfixedStep chrom=a start=21\n1\n", "line 1: a value stands before"),
        ("variableStep chrom=a\n", "no values"),
    ],
)
def test_bad_tracks_are_refused(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        read_track(tmp_path / "t")


def test_bigwig_is_read_in_order_of_name(tmp_path):
    with BigWigWriter(tmp_path / "t", {"chr2": 100, "chr1": 20}) as track:
        track.add("chr2", [99], [100], [3])
        track.add_bins("chr1", [1.5, np.nan, -2], step=5)
    track = read_track(tmp_path / "t")
    assert track.table.rows() == ROWS
    assert list(track.sizes.items()) == [("chr1", 20), ("chr2", 100)]


def test_another_reader_sees_the_written_bins_and_their_summaries(tmp_path):
    values = np.random.default_rng(0).integers(0, 3, 300_000).astype(np.float32)
    with BigWigWriter(tmp_path / "t.bw", {"c": 899_999}) as track:
        track.add_bins("c", values, step=3)
    file = pybigtools.open(str(tmp_path / "t.bw"))
    np.testing.assert_array_equal(file.values("c", fillna=None), values.repeat(3)[:-1])
    for start, end, summary in list(file.zoom_records(file.zooms()[0], "c"))[:50]:
        assert summary["sum"] == values.repeat(3)[start:end].sum()


def test_zoom_levels_leave_gaps_empty(tmp_path):
    with BigWigWriter(tmp_path / "t.bw", {"c": 10**6}) as track:
        track.add("c", [0, 500_000], [10, 500_010], [1, 5])
    file = pybigtools.open(str(tmp_path / "t.bw"))
    assert list(file.records("c")) == [(0, 10, 1), (500_000, 500_010, 5)]
    assert file.zooms()
    for level in file.zooms():
        found = [(start, end, zoom["sum"]) for start, end, zoom in file.zoom_records(level, "c")]
        assert found == [(0, 10, 10), (500_000, 500_010, 50)]


def test_a_track_without_values_is_a_valid_file(tmp_path):
    with BigWigWriter(tmp_path / "t.bw", {"c": 10}) as track:
        track.add("c", [3], [3], [1])
    assert np.isnan(
        [value for *_, value in pybigtools.open(str(tmp_path / "t.bw")).records("c")]
    ).all()


def test_overlapping_blocks_are_refused(tmp_path):
    with pytest.raises(InputError, match="overlap"), BigWigWriter(tmp_path / "t", {"c": 9}) as t:
        t.add("c", [0, 2], [5, 7], [1, 2])


@pytest.mark.parametrize("damage", [lambda b: b[:900], lambda b: b[:600] + bytes(99) + b[699:]])
def test_a_damaged_bigwig_is_refused(tmp_path, damage, capfd):
    with BigWigWriter(tmp_path / "t", {"c": 9000}) as track:
        track.add_bins("c", np.arange(9000))
    (tmp_path / "t").write_bytes(damage((tmp_path / "t").read_bytes()))
    with pytest.raises(InputError, match="damaged or cut off"):
        read_track(tmp_path / "t")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("order", ["1 10 2 X", "1 2 10 X", "X 2 1 10"])
def test_another_writers_bigwig_in_any_order_of_chromosomes(tmp_path, order):
    values = {"1": 1.0, "2": 2.0, "10": 10.0, "X": 23.0}
    path = tmp_path / "é [1].bw"
    sizes = {name: 100 + int(values[name]) for name in order.split()}
    pybigtools.open(str(path), "w").write(sizes, ((name, 0, 5, values[name]) for name in sizes))
    track = read_track(path)
    assert dict(track.table.select("chrom", "value").rows()) == values
    assert track.sizes == sizes

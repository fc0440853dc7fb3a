import os

import numpy as np
import pytest

from genohmm import InputError
from genohmm.io.probes import array_names, read_probes

HEADER = "chrom\tpos\tstrand\tflag\ta\tb\n"
ROWS = ["c2\t5\t+\t0\t1\t2\n", "c1\t9\t-\t0\t3\tNA\n", "c1\t9\t+\t0\t7\t8\n", "c1\t9\t+\t0\t5\t6\n"]


def table(tmp_path, text):
    path = tmp_path / "probes.tsv"
    path.write_text(text)
    return path


@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1]])
def test_row_order_has_no_effect(tmp_path, rows):
    probes = read_probes(table(tmp_path, HEADER + "".join(rows)))
    assert probes.columns == ("a", "b")
    assert probes.table.select("chrom", "start", "strand").rows() == [
        ("c1", 8, "+"),
        ("c1", 8, "+"),
        ("c1", 8, "-"),
        ("c2", 4, "+"),
    ]
    np.testing.assert_array_equal(probes.values, [[5, 6], [7, 8], [3, np.nan], [1, 2]])


def test_a_table_may_lack_chromosome_and_strand(tmp_path):
    path = table(tmp_path, "My arrays\n#Start,line,x\n10,1,2\n")
    assert array_names(path) == ["line", "x"]
    probes = read_probes(path, ["x", "line"])
    assert probes.table.row(0) == ("chr", 10, ".", None, 3)
    assert probes.arrays(["line"]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (HEADER + ROWS[0], ["c"], "no column is named c; the header has chrom, pos"),
        (HEADER + ROWS[0], ["a", "a"], "a is chosen twice"),
        (HEADER + ROWS[1], None, "b has no values"),
        (HEADER, None, "no probes"),
        (HEADER + "c1\t-4\t+\t0\t1\t2\n", None, "line 2: the position, -4, is negative"),
        (HEADER + "c1\t4\tup\t0\t1\t2\n", None, "line 2: the strand, 'up'"),
        (HEADER + ROWS[0] + "\t4\t+\t0\t1\t2\n", None, "line 3: the chromosome is empty"),
        ("chrom\tpos\nc1\t4\n", None, "no column of values"),
    ],
)
def test_refusals(tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        read_probes(table(tmp_path, text), columns)


def test_a_pipe_is_read_once():
    source, sink = os.pipe()
    with os.fdopen(source, "rb"):
        with os.fdopen(sink, "w") as writer:
            writer.write(HEADER + ROWS[0])
        assert read_probes(f"/dev/fd/{source}").values.tolist() == [[1, 2]]

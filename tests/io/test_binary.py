import gzip

import numpy as np
import pytest

from binary_files import TINY_BINARY as CLEAN
from binary_files import binary_text, save
from genohmm.errors import InputError, InputWarning
from genohmm.io.binary import read_binary

ROWS = [[0, 0], [0, 0], [1, 1], [1, 2], [1, 1], [0, 0], [0, 0]]
SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr, then crlf": CLEAN.replace("0\t0\n0\t0\n", "0\t0\r0\t0\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "blank lines around": f"\n{CLEAN}\n\t\n",
    "comments": "# made today\n" + CLEAN.replace("1\t2", "# note\n1\t2"),
    "spaces": CLEAN.replace("\t", "  "),
    "commas": CLEAN.replace("\t", ","),
    "padded semicolons": CLEAN.replace("\t", ";").replace("\n", ";;\n"),
}


def values(part):
    return part.bins.rows[part.bins.codes]


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_gives_the_same_bins(tmp_path, form):
    save(tmp_path, "é [1]_binary.txt", SAVED_AS[form])
    save(tmp_path, ".hidden_binary.txt", "junk")
    save(tmp_path, "notes.txt", "junk")
    (part,) = read_binary(tmp_path).chromosomes
    assert (part.cell, part.chrom, part.marks) == ("C", "chr1", ("A", "B"))
    assert values(part).tolist() == ROWS


@pytest.mark.parametrize(
    ("distinct", "marks", "dtype"),
    [(256, 17, np.uint8), (257, 1000, np.uint16), (65_537, 17, np.uint32)],
)
def test_rows_are_kept_once_under_the_narrowest_codes(tmp_path, distinct, marks, dtype):
    rows = np.arange(distinct)[:, None] >> np.arange(marks) % 17 & 1
    rows = np.concatenate([rows, rows[:2].repeat(300, axis=0)])
    text = binary_text("c", "1", [f"m{i}" for i in range(marks)], rows.tolist())
    (part,) = read_binary(save(tmp_path, "x", text)).chromosomes
    assert (len(part.bins.rows), part.bins.codes.dtype) == (distinct, dtype)
    np.testing.assert_array_equal(values(part), rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1\n", "line 10: it has 1 value"),
        (CLEAN + "1\t1\t1\n", "line 10: it has 3 value"),
        (CLEAN + "0\t0\n" * 100_000 + "3\t0\n", 'line 100010: "3" is not 0, 1 or 2'),
        (CLEAN + "1.0\t0\n", 'line 10: "1.0" is not'),
        (CLEAN + "#N/A\t0\n", 'line 10: "#N/A" is not'),
        (CLEAN + "\n0\t0\n", "line 10: a blank line among the bins"),
        (CLEAN[11:], "line 2: expected the marks' names"),
        (CLEAN.replace("C\tchr1", "HeLa S3 chr1"), "line 1: expected a cell type and a chromosome"),
        (CLEAN.replace("B", "a"), "the mark a is named twice"),
        (CLEAN[:11], "headers but no bins"),
        ("", "it is empty"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut off|end of file|incomplete"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_files_are_refused_with_line_and_cause(tmp_path, content, message):
    save(tmp_path, "x_binary.txt", content)
    with pytest.raises(InputError, match=f"x_binary.txt.*({message})"):
        read_binary(tmp_path)


def test_a_folder_without_binary_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="no file there has _binary"):
        read_binary(tmp_path)


def test_a_stray_copy_is_refused(tmp_path):
    save(tmp_path, "x_binary.txt", CLEAN)
    save(tmp_path, "x_binary.txt.bak", CLEAN)
    with pytest.raises(InputError, match=r"bak: C chr1 is also in .*x_binary.txt"):
        read_binary(tmp_path)


def test_marks_are_matched_by_name_and_absent_ones_are_missing(tmp_path):
    save(tmp_path, "a_binary", binary_text("a", "1", "XYZ", [[1, 0, 0]]))
    save(tmp_path, "b_binary", binary_text("b", "1", "zYX", [[1, 0, 0]]))
    save(tmp_path, "c_binary", binary_text("c", "1", "Y", [[1]]))
    with pytest.warns(InputWarning, match="c has no data for X, Z"):
        data = read_binary(tmp_path)
    assert [values(part)[0].tolist() for part in data.chromosomes] == [
        [1, 0, 0],
        [0, 0, 1],
        [2, 1, 2],
    ]
    assert data.missing_marks() == {"c": ["X", "Z"]}

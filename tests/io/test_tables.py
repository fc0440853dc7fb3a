import gzip
import os
import threading

import polars as pl
import pytest

from genohmm.errors import InputError, InputWarning
from genohmm.io.tables import Column, read_table, write_table

COLUMNS = {"chrom": Column(str), "pos": Column(int), "value": Column(float, nullable=True)}
CLEAN = "chrom\tpos\tvalue\n1\t100000\t0.5\nX\t20\tNA\nX\t30\t-1.25\n"
ROWS = [("1", 100000, 0.5), ("X", 20, None), ("X", 30, -1.25)]


def quoted(text, separator):
    rows = (separator.join(f'"{f}"' for f in line.split("\t")) for line in text.splitlines())
    return "\n".join(rows)


SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n \t\t\n"),
    "comments": "# chrom pos value are below\n" + CLEAN.replace("X\t20", "# note\nX\t20"),
    "commented header": "#" + CLEAN,
    "title": "Array 7, second run\n\n" + CLEAN,
    "track line": 'track name="a b"\nbrowser position chr1:1-2\n' + CLEAN,
    "spaces": CLEAN.replace("\t", "   "),
    "padding": CLEAN.replace("\t", " \t "),
    "commas": CLEAN.replace("\t", ","),
    "trailing commas": CLEAN.replace("\t", ",").replace("\n", ",,\n"),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace("\t", " ").replace(".", ","),
    "quoted decimal commas": quoted(CLEAN.replace(".", ","), ","),
    "header case": CLEAN.replace("chrom", "CHROM").replace("pos", "Pos"),
    "scientific integers": CLEAN.replace("100000", "1e+05"),
    "row names": "chrom pos value\n1 1 100000 0.5\n2 X 20 NA\n3 X 30 -1.25\n",
    "other order": 'value,note,pos,chrom\n0.5,"a, b",100000,1\n,,20,X\n-1.25,,30,X\n',
}


def read(tmp_path, content, columns=COLUMNS):
    path = tmp_path / "données [1].txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, columns)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_gives_the_same_rows(tmp_path, form):
    assert read(tmp_path, SAVED_AS[form]).drop("line").rows() == ROWS


def test_gzip_of_several_members_is_read_whatever_its_suffix(tmp_path):
    members = gzip.compress(CLEAN[:25].encode()) + gzip.compress(CLEAN[25:].encode())
    assert read(tmp_path, members).drop("line").rows() == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN]).start()
    assert read_table(pipe, COLUMNS).drop("line").rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n# c\nX\t4.5\t1\n", "line 7: pos '4.5' is not a whole number"),
        (CLEAN + "X\t40\tlow\n", "line 5: value 'low' is not a finite number"),
        (CLEAN + "X\t40\tinf\n", "line 5: value 'inf' is not a finite number"),
        (CLEAN + "X\tNA\t1\n", "line 5: pos is missing"),
        (CLEAN + "\t40\t1\n", "line 5: chrom is empty"),
        (CLEAN + "X\t40\n", "line 5: the row ends before its value"),
        (CLEAN + "X\t40\t1,234\n", "line 5: value '1,234' may be a decimal or thousands"),
        (CLEAN + "X\t1.000\t1\n", "line 5: pos '1.000' may be a decimal or thousands"),
        ("chrom,pos,value\nX,1,0,5\nX,2,0,7\n", "line 2: it has more fields than the header"),
        (CLEAN.replace("pos", "place"), "line 1: no column is named pos; the header has chrom, pl"),
        ("chrom\tpos\tvalue\tvalue\n", "line 1: two columns are named value"),
        ("", "it is empty"),
        (">chr1\nACGT\n", "it looks like FASTA"),
        ((CLEAN + "é").encode("latin-1"), "line 5: it is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode() * 50)[:-12], "damaged or cut off"),
    ],
)
def test_bad_tables_are_refused_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_an_absent_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent", COLUMNS)
    with pytest.raises(InputError, match="directory"):
        read_table(tmp_path, COLUMNS)


def test_columns_are_taken_by_position_without_a_header(tmp_path):
    columns = {
        "cell": Column(str, position=0),
        "mark": Column(str, position=1),
        "control": Column(str, position=2, optional=True),
    }
    with pytest.warns(InputWarning, match="up to line 1 for a title"):
        table = read(tmp_path, "Marks\nHeLa S3\tCTCF\tinput\nK562\tCTCF\n", columns)
    assert table.rows() == [("HeLa S3", "CTCF", "input", 2), ("K562", "CTCF", None, 3)]


def test_written_names_cannot_act_as_formulas(tmp_path):
    table = pl.DataFrame({"=a": ["=1+1", "-", "+cmd", None], "x": [-1.5, 2.0, None, 0.0]})
    write_table(tmp_path / "t.tsv", table)
    assert (tmp_path / "t.tsv").read_text() == "'=a\tx\n'=1+1\t-1.5\n-\t2.0\n'+cmd\tNA\nNA\t0.0\n"


@pytest.mark.parametrize(
    "odd",
    [
        "c\t5\t1.5\tx",
        "",
        "#c\t5\t1.5\tx",
        "track name=x",
        '"c"\t5\t1.5\tx',
        " c \t 5 \t1.5 \tx",
        "NA\t5\tNA\tx",
        "c\t5\t\tx",
        "c\t5\tnan\tx",
        "c\t5\tinf\tx",
        "c\t1e+05\t1,5\tx",
        "c\tNA\t1.5\tx",
        "c\t5",
        "Total\t5\t1.5\tx",
        "c\t5\t1.5\tx\ty",
    ],
)
@pytest.mark.parametrize("header", ["", "# title\nchrom\tpos\tvalue\tnote\n"])
def test_large_tables_are_read_as_small_ones_are(tmp_path, monkeypatch, header, odd):
    columns = {
        "chrom": Column(str, position=0),
        "pos": Column(int, position=1),
        "value": Column(float, position=2, nullable=True),
    }
    rows = "c\t1\t0.5\tx\n" * 5
    (path := tmp_path / "t.tsv").write_text(f"{header}{rows}{odd}\n{rows}")

    def outcome():
        try:
            return read_table(path, columns).rows()
        except InputError as error:
            return str(error)

    expected = outcome()
    monkeypatch.setattr("genohmm.io.plain_rows._LEAST_BYTES", 0)
    assert outcome() == expected


def test_a_row_that_is_named_total_is_kept_if_it_has_a_chromosome(tmp_path):
    (path := tmp_path / "t").write_text("name,chrom,pos\nTotal RNA,c,1\nSUM,d,2\nTotal,,3\n")
    columns = {"chrom": Column(str), "pos": Column(int)}
    assert read_table(path, columns).rows() == [("c", 1, 2), ("d", 2, 3)]

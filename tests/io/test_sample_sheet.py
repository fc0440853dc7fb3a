import pytest

from genohmm.errors import InputError, InputWarning
from genohmm.io.sample_sheet import Library, files_of, read_sample_sheet


@pytest.fixture
def sheet(tmp_path):
    for name in ("a.bam", "b.bam", "input.bam"):
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "sheet").write_text(text)
        return read_sample_sheet(tmp_path / "sheet")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "K\tA\ta.bam\tinput.bam\nK\tB\tb.bam\n",
        "K\tA\ta.bam\tinput.bam\r\n\r\n K \tB \tb.bam\t\r\n",
        "\ufeffK A a.bam input.bam\nK B b.bam\n",
        "sample\tmark\tfile\tcontrol\nK\tA\ta.bam\tinput.bam\nK\tB\tb.bam\tNA\n",
        "Mark,Control,File,Sample\nA,input.bam,a.bam,K\nB,,b.bam,K\n",
        "sample,mark,file,Input\nK,A,a.bam,input.bam\nK,B,b.bam,\n",
    ],
)
def test_sheets_as_people_save_them(sheet, tmp_path, text):
    assert sheet(text) == [
        Library("K", "A", tmp_path / "a.bam", tmp_path / "input.bam"),
        Library("K", "B", tmp_path / "b.bam"),
    ]


def test_replicates_and_groups(sheet):
    rows = sheet("sample,mark,file,replicate,group\nK,A,a.bam,1,wt\nK,A,./a.bam,2,wt\n")
    assert [(row.replicate, row.group) for row in rows] == [("1", "wt"), ("2", "wt")]
    assert len(files_of(rows)) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("K\tA\ta.bam\nK\tB\tc.bam\n", "line 2: there is no file .*c.bam"),
        ("K\tA\ta.bam\nK\tB\n", "line 2: the row ends before its file"),
        ("sample,mark,file\n", "lists no file"),
        ("sample,mark,file,group\nK,A,a.bam,x\nK,B,b.bam,y\n", "line 3: K is in two groups"),
    ],
)
def test_bad_sheets_are_refused(sheet, text, cause):
    with pytest.raises(InputError, match=cause):
        sheet(text)


def test_controls_under_an_unknown_heading_are_reported(sheet):
    with pytest.warns(InputWarning, match="the column bamControl is not used"):
        sheet("sample,mark,file,bamControl\nK,A,a.bam,input.bam\n")

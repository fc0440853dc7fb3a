"""Every reader on every form in which people save its files."""

import csv
import gzip
import io
import re

import pytest

from alignments import bgzf
from genohmm.errors import InputError
from saved_files import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore:.*for a title")


def exported(text, separator, quoting=csv.QUOTE_MINIMAL, pad=False):
    """As a spreadsheet writes the table."""
    rows = [line.split("\t") for line in text.splitlines()]
    width = pad * max(map(len, rows))
    writer = csv.writer(out := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return out.getvalue()


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def with_rows(sample, change):
    lines = sample.text.splitlines(keepends=True)
    return "".join([*lines[: sample.heading], *change(lines[sample.heading :])])


def joined(text):
    """As `cat` leaves two files that have byte-order marks."""
    return text.replace("\n", "\n\ufeff", 1)


OF_ANY_FILE = {
    "clean": lambda text: text,
    "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "bgzip": lambda text: bgzf(text.encode(), 7),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "blank rows around": lambda text: f"\n{text}\n \n",
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "comment above": lambda text: "# made on 2 May\n" + text,
    "comment rows": lambda text: text.replace("\n", "\n# checked\n"),
    "title": lambda text: "Second run of the sample, revised\n\n" + text,
    "track line": lambda text: 'track name="a b" visibility=2\n' + text,
}
OF_TABLES = {
    "spaces": lambda text: text.replace("\t", "  "),
    "padding": lambda text: text.replace("\t", " \t "),
    "commas": lambda text: exported(text, ","),
    "semicolons": lambda text: exported(text, ";", pad=True),
    "quotes": lambda text: exported(text, "\t", csv.QUOTE_ALL),
    "decimal commas": decimal_commas,
    "semicolons and decimal commas": lambda text: exported(decimal_commas(text), ";"),
    "commas and decimal commas": lambda text: exported(decimal_commas(text), ","),
    "1e+05": lambda text: re.sub(r"(?<=[\t\n=])100000(?=\s)", "1e+05", text),
    "joined files": joined,
}
DAMAGED = {
    "cut gzip": (lambda text: gzip.compress(text.encode())[:-6], "damaged or cut off"),
    "bgzip cut between blocks": (lambda text: bgzf(text.encode(), 7)[:-28], "damaged or cut off"),
    "UTF-16": (lambda text: text.encode("utf-16"), "save it as UTF-8"),
    "workbook": (lambda text: b"PK\3\4" + text.encode(), "workbook"),
}

# Forms that would be ambiguous, or that the format forbids, with the message that says so.
_ABOVE = ("title", "track line")
REFUSED = {
    **{("SAM", form): "not a whole number" for form in (*_ABOVE, "comment above")},
    ("SAM", "comment rows"): "line 2: a SAM record has 11 fields",
    **{("FASTA", form): "expected FASTA .a first line that starts with" for form in _ABOVE},
    ("binary marks", "blank rows"): "line 4: a blank line among the bins may be a lost bin",
    **{("signal", form): "is a bin lost" for form in ("blank rows", "comment rows")},
    **{("JSON model", form): "expected a model" for form in (*_ABOVE, "comment above")},
    ("JSON model", "comment rows"): "JSON is malformed",
    **{("R'HOM model", form): "line 1: .* is neither a keyword" for form in _ABOVE},
    **{("R'HOM em", form): "line 1: .* is neither a keyword" for form in _ABOVE},
    **{("R'HOM list", form): "line 1: expected a sequence file's name" for form in _ABOVE},
}
# Nothing tells a title from a name, until the name is looked for.
DO_NOT_APPLY = {("list of names", "title"), ("list of names", "track line")}


def forms_of(sample):
    forms = {
        name: change(sample.text)
        for name, change in (OF_ANY_FILE | OF_TABLES if sample.is_table else OF_ANY_FILE).items()
    }
    if sample.has_header:
        first, rest = sample.text.split("\n", 1)
        forms["header case"] = f"{first.swapcase()}\n{rest}"
    if not sample.is_ordered:
        forms["unsorted"] = with_rows(sample, reversed)
    if "\nchr" in sample.text:
        forms["total"] = sample.text + "Total\t100250\t12\n"
    return {name: c for name, c in forms.items() if name == "clean" or c != sample.text}


def saved(tmp_path, content):
    (path := tmp_path / "données [1]" / "é (2) {a}.txt").parent.mkdir()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


CASES = [(reader, form) for reader, sample in SAMPLES.items() for form in forms_of(sample)]


@pytest.mark.parametrize(("reader", "form"), [c for c in CASES if c not in DO_NOT_APPLY])
def test_a_form_gives_the_clean_result_or_its_cause(tmp_path, reader, form):
    sample = SAMPLES[reader]
    path = saved(tmp_path, forms_of(sample)[form])
    if cause := REFUSED.get((reader, form)):
        with pytest.raises(InputError, match=f"{re.escape(path.name)}.*{cause}"):
            sample.read(path)
    else:
        assert sample.read(path) == sample.holds


@pytest.mark.parametrize("form", DAMAGED)
@pytest.mark.parametrize("reader", SAMPLES)
def test_a_file_that_cannot_be_text_is_refused_by_name(tmp_path, reader, form):
    change, cause = DAMAGED[form]
    path = saved(tmp_path, change(SAMPLES[reader].text))
    with pytest.raises(InputError, match=f"{re.escape(path.name)}.*{cause}"):
        SAMPLES[reader].read(path)


@pytest.mark.parametrize(
    ("reader", "old", "new", "cause"),
    [
        ("GenBank", "complement(join(2..4,10..15))", "15..2", "damaged genbank record: .*15..2"),
        ("GTF", "\t51\t", "\t5.5\t", "line 2: start '5.5' is not a whole number"),
        ("sizes", "100000", "100 000", "line 1: length '100 000' is not a whole number"),
        ("segments", "\t100000", "\t100.000", "line 2: .* may be a decimal or thousands"),
        ("segments", "\t0\t200", "\tNA\tNA", "line 1: the start is `NA`"),
        ("anchors", "12.25", "12,250", "line 2: .* may be a decimal or thousands"),
        ("R'HOM em", "100000", "100,000", "niter must be one number"),
        ("sample sheet", "a.bam", "a" * 300, "line 2: there is no file"),
        ("R'HOM list", "c.fa", "c" * 300, "line 2: expected a sequence file"),
        ("FASTA", "acgt", "ac;gt", "line 3: ';' is not a nucleotide code"),
        ("JSON model", '["A", "B"]', '["A"]', "it names 1 marks"),
        ("JSON model", '["A", "B"]', '"AB"', "damaged: Expected `array`"),
        ("JSON model", '"bin_size": 200', '"colours": ["#ffffff", "red"]', "damaged: .*colours"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, reader, old, new, cause):
    with pytest.raises(InputError, match=cause):
        SAMPLES[reader].read(saved(tmp_path, SAMPLES[reader].text.replace(old, new)))

import pytest

import genohmm as gh
from binary_files import save
from genohmm.compat.chromhmm.shared import labelled
from genohmm.errors import InputWarning
from genohmm.io.state_notes import read_mapping


@pytest.mark.parametrize(
    "text",
    [
        "E1\tActive TSS\nE2\t255,0,0\n",
        '\ufeffE1\tActive TSS\r\nE2\t"255,0,0"\r\n\t\r\n',
        '"E1"\t"Active TSS"\t"a note"\n"E2"\t"255,0,0"\t""\n',
        'E1,Active TSS\nE2,"255,0,0"\n,\n',
        "E1;Active TSS\nE2;255,0,0\n",
        "# states\nE1  Active TSS\nE2 255,0,0",
    ],
)
def test_a_mapping_reads_the_same_however_it_was_saved(tmp_path, text):
    mapping = read_mapping(save(tmp_path, "notes", text), "label")
    assert mapping == {"E1": "Active TSS", "E2": "255,0,0"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("E1\tA\nE1\tB\n", "line 2: state E1 already has another label"),
        ("E1\tA\nE2\n", "line 2: expected a state and its label"),
        ("\n", "it has no row of a state and its label"),
    ],
)
def test_a_bad_mapping_is_refused(tmp_path, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_mapping(save(tmp_path, "notes", text), "label")


def test_labels_that_fit_no_state_are_reported(tmp_path):
    with pytest.warns(InputWarning, match="it names 1, 2, but the states are E1, E2"):
        assert labelled(["E1", "E2"], save(tmp_path, "notes", "1\tA\n2\tB\n")) == ["1", "2"]

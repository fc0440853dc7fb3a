import numpy as np
import polars as pl
import pytest

import genohmm as gh
from binary_files import TINY_BINARY, TINY_MODEL, save
from genohmm.cli.main import main
from genohmm.errors import InputError, InputWarning
from genohmm.io.state_table import numbered, read_state_table
from genohmm.methods import chromatin
from genohmm.methods.chromatin.roles import Role, role_of
from genohmm.methods.chromatin.vocabulary import TERMS, Place, judge


def model_of(marks, *rows):
    even = np.full(len(rows), 1 / len(rows))
    return gh.HMM(even, [even] * len(rows), gh.Bernoulli(rows), metadata={"marks": marks})


def names_of(marks, *rows):
    return chromatin.name(model_of(marks, *rows)).states["name"].to_list()


@pytest.mark.parametrize(
    "spelling",
    ["H3K4me3", "h3k04me3", "H3K4-Me3", "H3_K4_me3", "K4m3", "K562_H3K4me3_rep1", "H3k4me3Std"],
)
def test_a_mark_is_known_in_any_spelling(spelling):
    assert role_of(spelling) == Role.PROMOTER


@pytest.mark.parametrize("other", ["H3K4me", "H3K44me3", "H4K4me3", "H3K4me33", "POLR2A"])
def test_other_marks_are_not_mistaken(other):
    assert role_of(other) == Role.UNKNOWN


def test_textbook_states():
    marks = ["H3K4me3", "H3K4me1", "H3K27ac", "H3K36me3", "H3K27me3", "H3K9me3"]
    states = {
        "TssA": [0.9, 0.1, 0.8, 0, 0, 0],
        "TssBiv": [0.8, 0.1, 0, 0, 0.8, 0],
        "EnhA": [0.05, 0.9, 0.8, 0, 0, 0],
        "EnhG": [0, 0.7, 0.1, 0.7, 0, 0],
        "Tx": [0, 0, 0, 0.6, 0, 0],
        "TxWk": [0, 0, 0, 0.08, 0, 0],
        "ReprPC": [0, 0, 0, 0, 0.6, 0],
        "Het": [0, 0, 0, 0, 0, 0.4],
        "Quies": [0.002] * 6,
    }
    assert names_of(marks, *states.values()) == list(states)


def test_marks_that_cannot_tell_give_no_name():
    assert names_of(["A", "B"], [0.9, 0], [0, 0.9], [0, 0]) == ["unnamed1", "unnamed2", "Quies"]
    assert names_of(["H3K27ac"], [0.9], [0]) == ["unnamed", "Quies"]
    assert names_of(["H3K4me3", "Input"], [0.9, 0.9], [0, 0]) == ["unnamed", "Quies"]


@pytest.mark.parametrize(
    ("mark", "place", "term"),
    [
        ("H3K27ac", Place(starts=12), "TssA"),
        ("H3K27ac", Place(starts=1.5), "EnhA"),
        ("H3K4me3", Place(starts=0.2), "unnamed"),
        ("H3K36me3", Place(genes=0.2), "unnamed"),
    ],
)
def test_genes_settle_and_check_names(mark, place, term):
    assert judge(np.array([[0.9], [0]]), [mark], [place, Place()])[0].term == term


@pytest.mark.parametrize(
    ("file", "families"),
    [
        ("model_15_coreMarks.txt", "pptttee" + "hh" + "ppe" + "PP" + "q"),
        ("model_18_core_K27ac.txt", "pppptteeeee" + "hh" + "pe" + "PP" + "q"),
    ],
)
def test_published_models_get_their_families(real_data, file, families):
    names = chromatin.name(real_data / "chromhmm_models" / file).states["name"]
    found = [TERMS[name.rstrip("0123456789")].family[0] for name in names]
    assert np.mean([a == b for a, b in zip(found, families, strict=True)]) >= 0.8


def test_numbering_makes_no_new_clash():
    assert numbered(["Enh", "Enh1", "enh", "Tx"]) == ["Enh2", "Enh1", "enh3", "Tx"]


def test_an_edited_table_names_the_segments(tmp_path):
    model = save(tmp_path, "model_2.txt", TINY_MODEL)
    binary = save(tmp_path, "C_chr1_binary.txt", TINY_BINARY)
    assert main(["chromatin", "name", str(model), "--out", str(tmp_path / "names")]) == 0
    table = pl.read_csv(tmp_path / "names/states.tsv", separator="\t")
    assert table.columns == ["state", "name", "colour", "reason"]
    edited = table.with_columns(name=pl.Series(["Off", "On"]), colour=pl.Series(["1,2,3", None]))
    edited.reverse().write_csv(tmp_path / "edited.csv", line_terminator="\r\n", include_bom=True)
    result = chromatin.segment(model, binary, names=tmp_path / "edited.csv")
    assert result.table()["state"].to_list() == ["Off", "On", "Off"]
    assert result.model.metadata["colours"] == ["#010203", table["colour"][1]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1\tA", "lacks 2"),
        ("1\tA\n1\tB", "listed twice"),
        ("1\tA\n2\tB\n3\tC", "states 1 to 2"),
        ("1\tA\tred\n2\tB", "not a colour"),
    ],
)
def test_bad_tables_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_state_table(save(tmp_path, "states.tsv", f"state\tname\tcolour\n{rows}\n"), 2)


def test_a_name_given_twice_is_numbered(tmp_path):
    with pytest.warns(InputWarning, match="numbered"):
        table = read_state_table(save(tmp_path, "states.tsv", "state,name\n1,A\n2,A\n"), 2)
    assert table["name"].to_list() == ["A1", "A2"]

import pytest

from binary_files import TINY_MODEL, save
from genohmm.errors import InputError
from genohmm.io.bin_tables import BinTable, by_file_name
from genohmm.io.chromhmm_model import read_chromatin_model, read_emissions, write_emissions
from genohmm.io.state_table import read_state_table
from genohmm.io.tables import write_table


def test_names_that_look_like_formulas_are_read_back_as_they_were(tmp_path):
    states = read_state_table(save(tmp_path, "a", "1\t=A\n2\t'B\n"), 2)
    write_table(tmp_path / "b", states)
    assert read_state_table(tmp_path / "b", 2)["name"].to_list() == ["=A", "'B"]
    model = read_chromatin_model(save(tmp_path, "m", TINY_MODEL.replace("A", "@A")))
    write_emissions(tmp_path / "e", model)
    assert "\t'@A\t" in (tmp_path / "e").read_text()
    assert read_emissions(tmp_path / "e").marks == ["@A", "B"]


def test_two_tables_cannot_share_a_file():
    with pytest.raises(InputError, match="a_b and a would share a_b_c_binary"):
        by_file_name([BinTable("a_b", "c", {}), BinTable("a", "b_c", {})], "binary")

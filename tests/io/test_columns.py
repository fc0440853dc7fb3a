import pytest

from binary_files import save
from genohmm.errors import InputError
from genohmm.io.columns import Field, read_columns


def test_a_bad_first_row_below_a_known_heading_is_no_title(tmp_path):
    with pytest.raises(InputError, match="line 3: the state is `x`"):
        read_columns(
            save(tmp_path, "t", "C\tc\nE\nx\n1\n"), [Field(0, "integer", "the state")], skip=2
        )

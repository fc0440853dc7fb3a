import pytest

import genohmm
from genohmm.cli.main import COMMANDS, app, main


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == genohmm.__version__


def test_an_unknown_command_is_one_line_and_status_2(capsys):
    assert main(["chromatim"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("genohmm: error:")


@pytest.mark.parametrize("group", COMMANDS)
def test_every_help_has_an_example(group, capsys):
    commands = [[name] for name in app[group] if not name.startswith("-")]
    for command in [[], *commands]:
        assert main([group, *command, "--help"]) == 0
        example = capsys.readouterr().out.partition("Example:")[2]
        assert " ".join(["genohmm", group, *command]) in example

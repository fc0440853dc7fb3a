import shlex
import shutil
import subprocess
import sys

import pytest

from genohmm.cli.main import COMMANDS, main, native_app
from genohmm.compat import chromhmm

NATIVE = [(group,) for group in COMMANDS] + [
    (group, name) for group in COMMANDS for name in native_app()[group] if not name.startswith("-")
]
EVERY = [(), *NATIVE, ("chromhmm",), *(("chromhmm", name) for name in chromhmm.COMMANDS)]


@pytest.mark.parametrize("command", EVERY, ids=" ".join)
def test_every_help_has_examples_of_its_command_that_parse(command, capsys):
    assert main([*command, "--help"]) == 0
    lines = capsys.readouterr().out.partition("\nExample:\n")[2].splitlines()
    examples = [shlex.split(line.partition(" > ")[0]) for line in lines if "genohmm " in line]
    assert examples
    for _, *words in examples:
        assert tuple(words[: len(command)]) == command
        if words[0] == "chromhmm":
            chromhmm._command(words[1]).parse(words[2:])
        else:
            function, *_ = native_app().parse_args(words)
            assert function.__module__.startswith("genohmm.cli")


def test_no_help_imports_a_heavy_library():
    script = (
        "import sys; from genohmm.cli.main import main\n"
        f"for command in {[(), *NATIVE, ('chromhmm',)]}: main([*command, '--help'])\n"
        "sys.exit(' '.join({'numpy', 'polars', 'matplotlib', 'scipy'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_options_choices_and_files(tmp_path, capsys):
    assert main(["completion", "bash"]) == 0
    (tmp_path / "genohmm.bash").write_text(capsys.readouterr().out)
    (tmp_path / "probes.tsv").touch()
    wanted = {
        "nuc": "nucleosome",
        "chromatin bin": "binarize",
        "chromatin run samples.tsv --keep": "--keep-duplicates",
        "chip call --method pa": "paper",
        "chip call pro": "probes.tsv",
        "chromhmm Learn": "LearnModel",
        "chromhmm LearnModel pro": "probes.tsv",
    }
    presses = (
        f'COMP_LINE="genohmm {typed}"; COMP_POINT=${{#COMP_LINE}}; COMP_WORDS=($COMP_LINE); '
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=(); _genohmm; echo "${COMPREPLY[@]}"'
        for typed in wanted
    )
    script = "\n".join(["source ./genohmm.bash", *presses])
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(wanted.values())

import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from genohmm.errors import InputError, InputWarning
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page
from genohmm.report.style import styled


def run(out, files, command="learn", **parameters):
    with OutputFolder(out, command=command, parameters=parameters) as folder:
        for name, text in files.items():
            folder.path(name).write_text(text)


def contents(out):
    files = (p for p in out.rglob("*") if p.is_file() and p.name != "summary.json")
    return {p.relative_to(out).as_posix(): p.read_text() for p in files}


def test_files_appear_only_at_the_end_with_a_summary(tmp_path):
    with OutputFolder(tmp_path, parameters={"file": tmp_path / "in"}, seed=3) as folder:
        folder.path("sub", "a.bed").write_text("a")
        folder.summary.update(score=np.float32(0.5), counts=np.arange(2), lost=float("nan"))
        assert not (tmp_path / "sub").exists()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert contents(tmp_path) == {"sub/a.bed": "a"}
    assert [summary[key] for key in ("seed", "score", "counts", "lost")] == [3, 0.5, [0, 1], None]
    assert list(summary["files"]) == ["sub/a.bed"]


def test_a_failed_run_changes_nothing(tmp_path):
    run(tmp_path, {"a": "old"})
    for out in (tmp_path, tmp_path / "new" / "deep"):
        with pytest.raises(TypeError):
            run(out, {"a": "new", "b": None})
    assert contents(tmp_path) == {"a": "old"}
    assert sorted(p.name for p in tmp_path.iterdir()) == ["a", "summary.json"]


def test_an_unusable_folder_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(InputError, match="cannot write results there"):
            OutputFolder(out).__enter__()


def test_a_rerun_replaces_its_own_files_and_sets_the_rest_aside(tmp_path):
    run(tmp_path, {"same": "1", "edited": "1", "stale": "1"})
    for name in ("edited", "foreign", "notes"):
        (tmp_path / name).write_text("mine")
    with pytest.warns(InputWarning, match="moved 3 earlier"):
        run(tmp_path, {"same": "2", "edited": "2", "foreign": "2"})
    assert contents(tmp_path) == {
        **{"same": "2", "edited": "2", "foreign": "2", "notes": "mine"},
        **{"superseded/1/edited": "mine", "superseded/1/foreign": "mine"},
        "superseded/1/stale": "1",
    }


def test_another_command_leaves_results_in_place_but_not_their_report(tmp_path):
    run(tmp_path, {"model.json": "m", "report.html": "r"})
    with pytest.warns(InputWarning):
        run(tmp_path, {"table": "t"}, command="enrich")
    assert contents(tmp_path) == {"model.json": "m", "table": "t", "superseded/1/report.html": "r"}


def test_an_input_is_never_overwritten(tmp_path):
    run(tmp_path, {"model.json": "m"})
    run(tmp_path, {"model.json": "m"}, model=tmp_path / "model.json")
    with pytest.raises(InputError, match="would overwrite this input"):
        run(tmp_path, {"model.json": "other"}, models=[tmp_path / "model.json"])
    assert contents(tmp_path) == {"model.json": "m"}


def test_names_cannot_steer_a_file_out_of_the_folder(tmp_path):
    run(tmp_path / "out", {"../up": "", "/root": "", "..": "", "a\\b": ""})
    names = {"out/%2E.%2Fup", "out/%2Froot", "out/%2E.", "out/a%5Cb"}
    assert set(contents(tmp_path)) == names


def test_names_stay_text_in_the_report(tmp_path):
    name = r"<script>$\bad{$</script>"

    @styled
    def figure():
        axes = Figure().subplots()
        axes.barh([name], [1000], log=True)
        return axes.figure

    with OutputFolder(tmp_path, parameters={name: name}) as folder:
        section = Section(name, name, [figure(), pl.DataFrame({name: [name], "n": [1234]})])
        write_page(folder, title=name, lead=name, facts={name: name}, sections=[section])
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert all(part in page for part in ("&lt;script&gt;", "data:image/png", ">1,234<"))


@pytest.mark.filterwarnings("ignore:moved")
def test_a_rerun_after_another_command_still_knows_its_old_files(tmp_path):
    run(tmp_path, {"5_segments": "s"})
    run(tmp_path, {"table": "t"}, command="enrich")
    run(tmp_path, {"6_segments": "s"})
    assert {"table", "6_segments", "superseded/2/5_segments"} == set(contents(tmp_path))


@pytest.mark.filterwarnings("ignore:moved")
@pytest.mark.parametrize("builds_on_it", [False, True])
def test_an_unrelated_run_that_loses_a_file_goes_aside_whole(tmp_path, builds_on_it):
    run(tmp_path, {"segments": "s", "model": "m", "track": "t"})
    run(tmp_path, {"segments": "new"}, command="other", model=builds_on_it and tmp_path / "model")
    assert (tmp_path / "track").exists() == builds_on_it


@pytest.mark.filterwarnings("ignore:moved")
def test_an_edited_summary_moves_nothing_outside_the_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    (tmp_path / "mine").touch()
    files = dict.fromkeys(["../mine", str(tmp_path / "mine")], "")
    (out / "summary.json").write_text(json.dumps({"command": "learn", "files": files}))
    run(out, {"a": "a"})
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize("given", [".", "a_binary.txt"])
def test_a_summary_that_later_commands_read_is_not_displaced(tmp_path, given):
    run(tmp_path, {"a_binary.txt": "b"}, command="chromatin binarize")
    with pytest.raises(InputError, match="would displace the summary"):
        OutputFolder(tmp_path, parameters={"binary_dir": tmp_path / given}).__enter__()

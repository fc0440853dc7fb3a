"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import ast
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest

import genohmm
from genohmm.cli.main import main, native_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "docs/scripts/reference.py"))
BLOCK = re.compile(r"(<!-- not run: .+ -->\n)?```(sh|python)\n((?s:.*?))```")
# Other programs than these install, build or serve things, which is not for a test to do.
FILE_TOOLS = ("cat", "head", "printf")
WITHOUT_REPORTS = ("chromhmm", "rhom", "completion", "--version")


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_shell(script, monkeypatch, *, only_parse):
    for line in script.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if only_parse:
            if program == "genohmm":
                native_app().parse_args(words)
        elif program == "genohmm":
            # Reports take most of the time, and each method's own tests draw them.
            assert main(words + ["--no-report"] * (words[0] not in WITHOUT_REPORTS)) == 0, line
        elif program == "cd":
            monkeypatch.chdir(*words)
        elif program in FILE_TOOLS:
            subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for is_marked, language, code in BLOCK.findall(text_of(page)):
        if language == "sh":
            run_shell(code, monkeypatch, only_parse=bool(is_marked))
        elif is_marked:
            ast.parse(code)
        else:
            exec(code, names)


def anchors(page):
    prose = re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)
    return set(map(REFERENCE["anchor"], re.findall(r"^#+ (.*)", prose, re.MULTILINE)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        if not target.exists() or (heading and heading not in anchors(target)):
            broken.append(f"{name}#{heading}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name}" not in text_of(PAGES[0])] == []


@pytest.mark.parametrize("name", REFERENCE["PAGES"])
def test_the_reference_is_current(name):
    is_current = text_of(ROOT / "docs" / name) == REFERENCE["PAGES"][name]()
    assert is_current, "run python docs/scripts/reference.py"


def test_the_citation_is_of_this_version():
    assert f"\nversion: {genohmm.__version__}\n" in text_of(ROOT / "CITATION.cff")

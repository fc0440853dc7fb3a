"""Installs genohmm into a new environment outside the checkout, and runs the demo there."""

import argparse
import json
import os
import subprocess
import tomllib
import venv
from contextlib import chdir
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
# How far the demo's learned model may fall behind the one that simulated its data.
ACCURACY_MARGIN = 0.005
INSTALL = ["-m", "pip", "install", "--quiet", "--no-compile"]
KERNELS = ["-c", "from genohmm._core import engine; print(*engine.instruction_sets())"]
DEMO = ["-m", "genohmm", "demo", "--out", "demo"]
POLARS_WITHOUT_AVX2 = "polars[rtcompat]"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist or a git URL")
    parser.add_argument("--lowest", action="store_true", help="the lowest declared dependencies")
    parser.add_argument("--cpu", help="emulate this x86-64 processor with qemu-user")
    parser.add_argument("--tests", nargs="+", type=os.path.abspath, help="then run these tests")
    return parser.parse_args()


def requirements(options: argparse.Namespace) -> list[str]:
    """What pip is asked for."""
    url = options.source if "://" in options.source else Path(options.source).resolve().as_uri()
    wanted = [f"genohmm @ {url}"]
    if options.lowest:
        project = PROJECT["project"]
        declared = chain(project["dependencies"], *project["optional-dependencies"].values())
        wanted += [requirement.replace(">=", "==") for requirement in declared]
    if options.tests:
        wanted += PROJECT["dependency-groups"]["test"]
    return wanted


def check_demo(out: Path) -> None:
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    if summary["accuracy"] < summary["accuracy_of_true_model"] - ACCURACY_MARGIN:
        raise SystemExit(f"the demo's accuracy is only {summary['accuracy']}")
    for folder in (path.parent for path in out.rglob("summary.json")):
        if not (folder / "report.html").is_file():
            raise SystemExit(f"the demo wrote no report in {folder.name}")


def check_refusal(python: list[str]) -> None:
    """Without AVX2, the usual polars would crash. The user must be told what to install."""
    demo = subprocess.run([*python, *DEMO], capture_output=True, text=True)
    if demo.returncode != 2 or POLARS_WITHOUT_AVX2 not in demo.stderr:
        raise SystemExit(f"without AVX2, the demo ended with {demo.returncode}: {demo.stderr}")
    print(demo.stderr, end="")


def main() -> None:
    options = arguments()
    wanted = requirements(options)
    os.environ.pop("PYTHONPATH", None)
    with TemporaryDirectory() as folder, chdir(folder):
        builder = venv.EnvBuilder(with_pip=True)
        builder.create("venv")
        native = builder.ensure_directories(Path(folder, "venv")).env_exe
        subprocess.run([native, *INSTALL, *wanted], check=True)
        subprocess.run([Path(native).with_name("genohmm"), "--version"], check=True)

        emulator = ["qemu-x86_64", "-cpu", f"{options.cpu},check=off"] if options.cpu else []
        python = [*emulator, native]
        kernels = subprocess.check_output([*python, *KERNELS], text=True).split()
        print("Kernels:", *kernels, flush=True)
        if kernels == ["sse2"]:
            check_refusal(python)
            subprocess.run([native, *INSTALL, POLARS_WITHOUT_AVX2], check=True)

        subprocess.run([*python, *DEMO], check=True)
        check_demo(Path("demo"))
        if options.tests:
            subprocess.run([*python, "-m", "pytest", "--quiet", *options.tests], check=True)
    print(f"{options.source} installs and runs.")


if __name__ == "__main__":
    main()

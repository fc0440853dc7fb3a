"""Installs genohmm into a new environment outside the checkout, and runs the demo there."""

import argparse
import json
import math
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
LAMBDA = ROOT / "python/genohmm/demo/lambda.fa.gz"
# Emulated vector instructions are so slow that the demo would take many minutes.
SMALL_JOB = ["-m", "genohmm", "dna", "segment", LAMBDA, "--states=2", "--order=1", "--starts=1"]
POLARS_WITHOUT_AVX2 = "polars[rtcompat]"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist or a git URL")
    parser.add_argument("--lowest", action="store_true", help="the lowest declared dependencies")
    parser.add_argument(
        "--cpu", help="run a small job and the tests on this processor, in qemu-user"
    )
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


def summary_in(out: str) -> dict:
    return json.loads(Path(out, "summary.json").read_text("utf-8"))


def check_demo(python: str) -> None:
    subprocess.run([Path(python).with_name("genohmm"), "demo", "--out=demo"], check=True)
    summary = summary_in("demo")
    if summary["accuracy"] < summary["accuracy_of_true_model"] - ACCURACY_MARGIN:
        raise SystemExit(f"the demo's accuracy is only {summary['accuracy']}")
    for path in Path("demo").rglob("summary.json"):
        if not path.with_name("report.html").is_file():
            raise SystemExit(f"there is no report in {path.parent}")


def check_emulated(python: str, emulator: list[str]) -> None:
    """The emulated processor must give what this one gives."""
    kernels = subprocess.check_output([*emulator, python, *KERNELS], text=True).split()
    print("Kernels:", *kernels, flush=True)
    job = [python, *SMALL_JOB, "--no-report"]
    if "avx2" not in kernels:
        refused = subprocess.run([*emulator, *job], capture_output=True, text=True)
        print(refused.stderr, end="", flush=True)
        if refused.returncode != 2 or POLARS_WITHOUT_AVX2 not in refused.stderr:
            raise SystemExit(f"expected advice to install {POLARS_WITHOUT_AVX2}")
        subprocess.run([python, *INSTALL, POLARS_WITHOUT_AVX2], check=True)

    subprocess.run([*job, "--out=native"], check=True)
    subprocess.run([*emulator, *job, "--out=emulated"], check=True)
    native, emulated = (summary_in(out)["log_likelihood"] for out in ("native", "emulated"))
    if not math.isclose(native, emulated, rel_tol=1e-9):
        raise SystemExit(f"the log-likelihood is {native} here, but {emulated} when emulated")


def main() -> None:
    options = arguments()
    wanted = requirements(options)
    emulator = ["qemu-x86_64", "-cpu", f"{options.cpu},check=off"] if options.cpu else []
    os.environ.pop("PYTHONPATH", None)
    with TemporaryDirectory() as folder, chdir(folder):
        builder = venv.EnvBuilder(with_pip=True)
        builder.create("venv")
        python = builder.ensure_directories(Path(folder, "venv")).env_exe
        subprocess.run([python, *INSTALL, *wanted], check=True)
        if emulator:
            check_emulated(python, emulator)
        else:
            check_demo(python)
        if options.tests:
            subprocess.run([*emulator, python, "-m", "pytest", "-q", *options.tests], check=True)
    print(f"{options.source} installs and runs.")


if __name__ == "__main__":
    main()

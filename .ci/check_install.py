"""Installs genohmm into a new environment outside the checkout, and runs the demo there."""

import argparse
import json
import os
import subprocess
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
# How far the demo's learned model may fall behind the one that simulated its data.
ACCURACY_MARGIN = 0.005


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist or a git URL")
    parser.add_argument("--extra", help="install this extra too")
    parser.add_argument("--lowest", action="store_true", help="the lowest declared dependencies")
    parser.add_argument("--cpu", help="emulate this x86-64 processor with qemu-user")
    parser.add_argument("--tests", nargs="+", type=Path, default=[], help="then run these tests")
    return parser.parse_args()


def requirements(options: argparse.Namespace) -> list[str]:
    """What pip is asked for."""
    url = options.source if "://" in options.source else Path(options.source).resolve().as_uri()
    wanted = [f"genohmm[{options.extra or ''}] @ {url}"]
    if options.lowest:
        extras = PROJECT["project"]["optional-dependencies"]
        declared = PROJECT["project"]["dependencies"] + extras.get(options.extra, [])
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


def main() -> None:
    options = arguments()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, env=environment, check=True)

        builder = venv.EnvBuilder(with_pip=True)
        builder.create(folder / "venv")
        python = Path(builder.ensure_directories(folder / "venv").env_exe)
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements(options))
        run(python.with_name("genohmm"), "--version")

        emulator = ["qemu-x86_64", "-cpu", f"{options.cpu},check=off"] if options.cpu else []
        kernels = "from genohmm._core import engine; print('Kernels:', *engine.instruction_sets())"
        run(*emulator, python, "-c", kernels)
        run(*emulator, python, "-m", "genohmm", "demo", "--out", "demo")
        check_demo(folder / "demo")
        if options.tests:
            tests = [path.resolve() for path in options.tests]
            run(*emulator, python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", *tests)
    print(f"{options.source} installs and runs.")


if __name__ == "__main__":
    main()

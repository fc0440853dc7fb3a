"""`genohmm demo`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from cyclopts import App

from genohmm.cli.shared import DEFAULTS, Shared, example

# Each module of `genohmm.demo`, and its place in the output folder.
DEMOS = {"chromatin": ".", "dna": "lambda"}

app = App(name="demo", help_epilogue=example("genohmm demo --out genohmm-demo"))


@app.default
def demo(*, shared: Shared = DEFAULTS) -> None:
    """Learn chromatin states from simulated marks, and segment the genome of phage lambda."""
    for name, place in DEMOS.items():
        module = import_module(f"genohmm.demo.{name}")
        out = (shared.out or Path("genohmm-demo")) / place
        replace(shared, out=out).run(f"demo {name}", module.run, module.write)

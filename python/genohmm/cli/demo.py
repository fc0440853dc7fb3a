"""`genohmm demo`."""

from contextlib import chdir
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from genohmm.cli.main import native_app
from genohmm.cli.shared import DEFAULTS, Flag, Shared, example
from genohmm.errors import InputError

if TYPE_CHECKING:
    from genohmm.demo.tours import Tour

Method = Literal[
    "all", "chromatin", "dna", "nucleosome", "expression", "chip", "diff", "methylation"
]

# The modules of `genohmm.demo` that run by default, and their places in the output folder.
DEMOS = {"chromatin": ".", "dna": "lambda"}

app = App(
    name="demo",
    help_epilogue=example(
        "genohmm demo", "genohmm demo chip", "genohmm demo all --inputs-only --out simulated"
    ),
)


@app.default
def demo(
    method: Method | None = None,
    /,
    *,
    inputs_only: Flag = False,
    size: Annotated[int | None, Parameter(show_default=False)] = None,
    shared: Shared = DEFAULTS,
) -> None:
    """Learn chromatin states from simulated marks and segment phage lambda, or try one method.

    Parameters
    ----------
    method
        Write simulated inputs for this method, in a folder of its name, and run it on them.
    inputs_only
        Write the method's inputs, and run nothing.
    size
        Bases in the simulated genome. By default, few enough to take seconds.
    """
    out = shared.location("demo")
    if method is not None:
        from genohmm.demo.tours import TOURS

        for name in TOURS if method == "all" else [method]:
            tour = TOURS[name]
            _simulate(name, tour, tour.bases if size is None else size, out / name, shared)
            if not inputs_only:
                _run_commands(tour.commands, out / name, shared)
    elif inputs_only or size is not None:
        raise InputError("--inputs-only and --size need a method, as in `genohmm demo all`")
    else:
        for name, place in DEMOS.items():
            module = import_module(f"genohmm.demo.{name}")
            replace(shared, out=out / place).run(f"demo {name}", module.run, module.write)


def _simulate(name: str, tour: "Tour", size: int, place: Path, shared: Shared) -> None:
    from genohmm.demo.inputs import Simulation
    from genohmm.report.folder import OutputFolder

    command, parameters = f"demo {name}", {"size": size}
    with OutputFolder(place, command=command, parameters=parameters, seed=shared.seed) as folder:
        simulation = Simulation(folder.path, size, shared.seed)
        for write in tour.writers:
            write(simulation)
    if not shared.quiet:
        print(f"Simulated inputs for `genohmm {name}`, with their truth, are in {place}")


def _run_commands(commands: tuple[str, ...], folder: Path, shared: Shared) -> None:
    """Run each as the user would type it in `folder`."""
    options = [f"--seed={shared.seed}"]
    options += [f"--threads={shared.threads}"] * (shared.threads is not None)
    options += ["--quiet"] * shared.quiet + ["--no-report"] * shared.no_report
    with chdir(folder):
        for command in commands:
            if not shared.quiet:
                print(f"\n{folder}$ genohmm {command}")
            native_app()([*command.split(), *options])

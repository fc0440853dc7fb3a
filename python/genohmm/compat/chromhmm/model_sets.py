"""CompareModels and StatePruning, which work on a folder of models."""

from dataclasses import dataclass, replace
from pathlib import Path

from genohmm.compat.chromhmm.command import Command, argument, switch
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Drawing, decimals, write_rows
from genohmm.errors import InputError
from genohmm.io.chromhmm_model import read_model_file, write_chromhmm_model
from genohmm.methods.chromatin.comparison import compare
from genohmm.methods.chromatin.nesting import pruned_models
from genohmm.metrics.similarity import correlation_distances, euclidean_distances


@dataclass(frozen=True, kw_only=True)
class CompareModels(Drawing):
    """For each state of a reference, its best correlation with a state of each other model."""

    reference: Path = argument(Path, "an emissions_K.txt")
    compare_dir: Path = argument(Path, "folder of more such files")
    out_prefix: str = argument(str, "comes before .txt, .png and .svg")

    def run(self, outputs: Outputs) -> None:
        found = compare(self.reference, _inputs(outputs, self.compare_dir, "emissions_*.txt"))
        matches = sorted(found.matches, key=lambda match: len(match.emissions.states))
        best = replace(found, matches=matches).best_correlations()
        states = [str(state + 1) for state in range(len(best))]
        rows = ([state, *decimals(row, 5)] for state, row in zip(states, best, strict=True))
        header = ["State", *(Path(match.name).name for match in matches)]
        write_rows(outputs.path(f"{self.out_prefix}.txt"), [header, *rows])
        self.draw(
            outputs,
            self.out_prefix,
            best,
            states,
            [str(len(match.emissions.states)) for match in matches],
            title="Best Emission Correlation",
            row_title="State",
            column_title="Number of States in Model",
        )


@dataclass(frozen=True, kw_only=True)
class StatePruning(Command):
    """Drop states, one at a time, from the most likely model of a folder."""

    model_dir: Path = argument(Path, "folder of model_* files")
    out_dir: Path = argument(Path, "folder for the smaller models")
    correlation: bool = switch("-correlation", "compare states by correlation, not distance")

    def run(self, outputs: Outputs) -> None:
        files = {p: read_model_file(p) for p in _inputs(outputs, self.model_dir, "model_*")}
        scores = {path: file.course[0] for path, file in files.items() if file.course}
        if not scores:
            raise InputError.at(self.model_dir, "no model has a log-likelihood in its first line")
        best = max(scores, key=scores.__getitem__)
        model = files.pop(best).model
        marks, others = model.metadata["marks"], []
        for path, (other, _) in files.items():
            if sorted(own := other.metadata["marks"]) != sorted(marks):
                raise InputError.at(path, f"its marks are not those of {best}")
            others.append(other.emission.probs[:, [own.index(mark) for mark in marks]])
        distance = correlation_distances if self.correlation else euclidean_distances
        for smaller in pruned_models(model, others, distance):
            name = f"elim_{smaller.n_states}_{best.name.removesuffix('.gz')}"
            write_chromhmm_model(outputs.path(self.out_dir, name), smaller)


def _inputs(outputs: Outputs, folder: Path, pattern: str) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.match(pattern) and path.is_file())
    if not paths:
        raise InputError.at(folder, f"no file there is named like {pattern}")
    outputs.protect(paths)
    return paths

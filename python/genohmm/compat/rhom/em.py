"""Plain EM from given or random starts."""

import os
import warnings
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import numpy as np

from genohmm.atomic import Inputs, replacing
from genohmm.compat.rhom import outputs
from genohmm.compat.rhom.settings import LETTERS, Settings, read_sequence_list, read_settings
from genohmm.errors import InputError, InputWarning
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Climb, Fit
from genohmm.fit.objective import Objective
from genohmm.io.chromosomes import some
from genohmm.io.sequences import MISSING, Record, read_genome
from genohmm.model.checks import Floats, seed_of
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent

_SUFFIXES = (".trace", ".select.likelihoods", ".select.models")
_TO_AGCT = np.array([0, 2, 1, 3, MISSING], dtype=np.int8)


@dataclass(frozen=True)
class RhomRun:
    """Its models read symbols in a, g, c, t order."""

    fit: Fit[HMM]
    trials: list[Fit[HMM]]
    """The random starts, if there were any."""
    files: list[Path]
    """All that were written."""


def run(
    model: str | os.PathLike[str],
    seq: str | os.PathLike[str],
    em: str | os.PathLike[str],
    *,
    seed: int = 1,
    progress: Progress = silent,
) -> RhomRun:
    """Fit the model, and write a `.rhom` beside each sequence and the rest beside their list."""
    model, seq, em = Path(model), Path(seq), Path(em)
    settings, sequence_files = read_settings(model, em), read_sequence_list(seq)
    records = [entry for file in sequence_files for entry in _records(file)]
    trace, *select = (seq.with_suffix(suffix) for suffix in _SUFFIXES)
    files = [trace, *([] if settings.given else select), *(path for path, _ in records)]
    _check_distinct([model, seq, em, *sequence_files], files)

    rng = np.random.default_rng(seed_of(seed))
    first = _model(**settings.given) if settings.given else _random_model(settings, rng)
    stationary = ["start", "initial"] if settings.order else ["start"]
    data = first.prepare([record.symbols for _, record in records])
    objective = Objective(first, data, Constraints(stationary=stationary))

    def climb(start: HMM, iterations: int) -> Climb[HMM]:
        return Climb(start, objective, max_iter=iterations, tol=settings.eps, accelerate=False)

    trials: list[Fit[HMM]] = []
    if not settings.given:
        for trial in range(settings.nb_sel):
            progress("Random starts", trial / settings.nb_sel)
            trials.append(climb(_random_model(settings, rng), settings.niter_sel).finish())
        best = int(np.argmax([trial.log_likelihood for trial in trials]))
        first = trials[best].model
    final = climb(first, settings.niter)
    fit = final.finish(lambda done, _: progress("Fitting", done))
    final.warn()

    with ExitStack() as complete:
        partial = {path: complete.enter_context(replacing(path)) for path in files}
        text = outputs.trace(settings, seq, sequence_files, first, fit, len(records))
        partial[trace].write_text(text, encoding="utf-8", errors="replace")
        if trials:
            partial[select[0]].write_text(outputs.likelihoods(trials, best))
            partial[select[1]].write_text(outputs.models(settings, trials))
        for path, record in records:
            outputs.write_rhom(partial[path], settings, record, fit)
    if left := [path.name for path in select if path.exists() and not trials]:
        warnings.warn(f"left from an earlier run: {some(left)}", InputWarning, stacklevel=2)
    return RhomRun(fit, trials, files)


def _records(file: Path) -> list[tuple[Path, Record]]:
    """Each record in a, g, c, t order, with the name of its `.rhom` file."""
    records = [record for record in read_genome(file) if len(record.symbols)]
    stem = Path(file.name.removesuffix(".gz")).stem
    names = [stem] if len(records) == 1 else [f"{stem}.{quote(r.name, safe='')}" for r in records]
    return [
        (file.with_name(f"{name}.rhom"), replace(record, symbols=_TO_AGCT[record.symbols]))
        for name, record in zip(names, records, strict=True)
    ]


def _check_distinct(inputs: list[Path], results: list[Path]) -> None:
    uses, protected = Counter(path.resolve() for path in results), Inputs(inputs)
    for path in results:
        if uses[path.resolve()] > 1 or path in protected:
            raise InputError.at(path, "this result would overwrite an input or another result")


def _model(pis: Floats, pio: Floats, mus: Floats | None = None, muo: Floats | None = None) -> HMM:
    """The first state and word are stationary unless given."""
    emission = Markov(pio)
    if emission.order:
        emission = emission.replace(initial=emission.stationary_words() if muo is None else muo)
    model = HMM(np.full(len(pis), 1 / len(pis)), pis, emission)
    return model.replace(start=model.stationary() if mus is None else mus)


def _random_model(settings: Settings, rng: np.random.Generator) -> HMM:
    states = settings.nstate
    pis = np.full((states, states), (1 - settings.pis_sel) / max(states - 1, 1))
    np.fill_diagonal(pis, settings.pis_sel if states > 1 else 1)
    return _model(pis, rng.dirichlet(np.full(LETTERS, 4), (states, LETTERS**settings.order)))

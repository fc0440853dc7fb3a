"""The `-model`, `-seq` and `-em` files."""

import math
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genohmm.errors import InputError
from genohmm.io.lines import numbered_lines
from genohmm.methods.dna.shape import MAX_ORDER, MAX_STATES
from genohmm.model.checks import Floats

LETTERS = 4
# The manual's own rows sum to 1 only within 0.001.
_SUM_TOLERANCE = 0.01
_TABLES = ("pis", "mus", "pio", "muo")
# Not 1,000, and not a comma in a list of numbers.
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(?![1-9]\d{0,2},\d{3}\b)(\d+),(\d+)(?![\d.,])")


@dataclass(frozen=True)
class Settings:
    """Named as R'HOM's keywords are. What a file leaves out is as in the manual's example."""

    nstate: int
    order: int
    niter: int
    eps: float
    nb_sel: int
    niter_sel: int
    pis_sel: float
    given: dict[str, Floats]
    """The starting `pis`, `mus`, `pio` and `muo` that the file has, with rows that sum to 1."""


def read_settings(model_file: Path, em_file: Path) -> Settings:
    model = _Keywords(model_file, ("model", "type", "nstate"))
    states, order = model.whole("nstate", 1, MAX_STATES), model.whole("model", 0, MAX_ORDER)
    if model.number("type", 0, math.inf, default=0) != 0:
        raise model.error("type", "must be 0 (a, g, c, t); the manual defines no other alphabet")
    em = _Keywords(em_file, ("niter", "eps", "nb_sel", "niter_sel", "pis_sel", *_TABLES))
    contexts = LETTERS**order
    shapes = (states, states), (states,), (states, contexts, LETTERS), (states, contexts)
    tables = zip(_TABLES, shapes, strict=True)
    given = {name: em.rows(name, shape) for name, shape in tables if name in em.values}
    if given and (not {"pis", "pio"} <= given.keys() or "nb_sel" in em.values):
        raise InputError.at(em_file, "give starting values for both pis and pio, or else nb_sel")
    return Settings(
        nstate=states,
        order=order,
        niter=em.whole("niter", 0, 10**9, default=100),
        eps=em.number("eps", 0, math.inf, default=0.01),
        nb_sel=em.whole("nb_sel", 1, 10**5, default=10),
        niter_sel=em.whole("niter_sel", 0, 10**9, default=100),
        pis_sel=em.number("pis_sel", 0, 1, default=0.99),
        given=given,
    )


def read_sequence_list(path: Path) -> list[Path]:
    """A name that is not found from the working folder is looked for beside the list."""
    files = []
    for line, name in _lines(path):
        # Path.is_file raises on an overlong name.
        found = list(filter(os.path.isfile, (Path(name), path.parent / name)))
        if not found:
            raise InputError.at(
                path, f"expected a sequence file's name; there is no {name!r:.80}", line
            )
        files.append(found[0])
    if not files:
        raise InputError.at(path, "it names no sequence file")
    return files


def _lines(path: Path) -> list[tuple[int, str]]:
    return [(line, text.partition("#")[0].strip(' \t,;"')) for line, text in numbered_lines(path)]


class _Keywords:
    """A file of keywords, each followed by numbers."""

    def __init__(self, path: Path, known: Collection[str]) -> None:
        self.path = path
        self.values: dict[str, list[float]] = {}
        self._lines: dict[str, int] = {}
        numbers = None
        for line, text in _lines(path):
            for word in re.findall(r'[^\s:,;"]+', _DECIMAL_COMMA.sub(r"\1.\2", text.lower())):
                if word in self.values:
                    raise InputError.at(path, f"{word} is given twice", line)
                if word in known:
                    numbers = self.values[word] = []
                    self._lines[word] = line
                elif numbers is not None and re.fullmatch(
                    r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", word
                ):
                    numbers.append(float(word))
                else:
                    cause = f"{word!r:.40} is neither a keyword ({', '.join(known)}) nor its number"
                    raise InputError.at(path, cause, line)

    def error(self, name: str, cause: str) -> InputError:
        return InputError.at(self.path, f"{name} {cause}", self._lines.get(name))

    def number(self, name: str, least: float, most: float, default: float | None = None) -> float:
        if name not in self.values:
            if default is None:
                raise self.error(name, "is missing")
            return default
        if len(self.values[name]) != 1 or not least <= self.values[name][0] <= most:
            raise self.error(name, f"must be one number from {least} to {most}")
        return self.values[name][0]

    def whole(self, name: str, least: int, most: int, default: int | None = None) -> int:
        if (value := self.number(name, least, most, default)) % 1:
            raise self.error(name, "must be a whole number")
        return int(value)

    def rows(self, name: str, shape: tuple[int, ...]) -> Floats:
        if (found := len(self.values[name])) != math.prod(shape):
            raise self.error(name, f"needs {math.prod(shape)} numbers for this model, not {found}")
        rows = np.reshape(self.values[name], (-1, shape[-1]))
        sums = rows.sum(axis=1, keepdims=True)
        if (bad := (abs(sums[:, 0] - 1) > _SUM_TOLERANCE) | (rows < 0).any(axis=1)).any():
            raise self.error(name, f"row {bad.argmax() + 1} is not probabilities that sum to 1")
        return np.reshape(rows / sums, shape)

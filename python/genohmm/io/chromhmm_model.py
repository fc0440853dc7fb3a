"""Chromatin models in ChromHMM's text formats. Their marks are in `metadata["marks"]`."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeGuard

import msgspec
import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.io.lines import blocks, numbered_lines
from genohmm.io.names import as_text, from_text
from genohmm.io.segmentation import ORDERS
from genohmm.kinds import file_looks_like, is_json
from genohmm.model.base import Model
from genohmm.model.checks import MAX_STATES
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM

_TITLE_LINES = 10
# Allows for a model whose numbers were rounded, but not for one that lost an entry's mass.
_SUM_TOLERANCE = 1e-3


class _Metadata(msgspec.Struct):
    """What commands take from a model.json, which users edit."""

    marks: list[Annotated[str, msgspec.Meta(pattern=r"\A[^\t\r\n]+\Z")]]
    order: Literal["E", "T", "F", "U"] = "E"
    bin_size: Annotated[int, msgspec.Meta(ge=1)] = 1
    mark_probabilities: list[list[Annotated[float, msgspec.Meta(ge=0, le=1)]]] = []
    colours: list[Annotated[str, msgspec.Meta(pattern=r"\A#[0-9a-fA-F]{6}\Z")]] = []
    recurrence: list[float | None] = []
    anchored: dict[str, str] = {}


class ModelFile(NamedTuple):
    model: HMM
    course: tuple[float, int] | None
    """The log-likelihood and iteration in a model_K.txt's first line, if it has them."""


class Emissions(NamedTuple):
    states: list[str]
    marks: list[str]
    probs: NDArray[np.float64]
    """(states, marks)"""

    @classmethod
    def of(cls, model: Model) -> "Emissions":
        return cls(state_names(model), list(model.metadata["marks"]), mark_probabilities(model))


def mark_probabilities(model: Model) -> NDArray[np.float64]:
    """(states, marks): how often each mark is present in each state."""
    is_binary = isinstance(model.emission, Bernoulli)
    return np.asarray(model.emission.probs if is_binary else model.metadata["mark_probabilities"])


def fits_chromhmm(model: Model) -> TypeGuard[HMM]:
    """Whether ChromHMM's formats can hold the model."""
    return isinstance(model, HMM) and isinstance(model.emission, Bernoulli)


def order_letter(model: Model) -> str:
    """Its key in `ORDERS`."""
    return str(model.metadata.get("order", "E"))


def state_names(model: Model) -> list[str]:
    """The model's own, else E1, E2 and so on."""
    return list(model.names or (f"{order_letter(model)}{n + 1}" for n in range(model.n_states)))


def read_chromatin_model(path: str | os.PathLike[str]) -> Model:
    """Read our model.json or ChromHMM's model_K.txt, whatever its name."""
    return _read_any(Path(path))[0]


def read_model_file(path: Path) -> ModelFile:
    """A model that ChromHMM could hold, with what the file says of the fit."""
    model, course = _read_any(path)
    if not fits_chromhmm(model):
        cause = "ChromHMM's commands take no model of counts or durations; use chromatin segment"
        raise InputError.at(path, cause)
    return ModelFile(model, course)


def _read_any(path: Path) -> tuple[Model, tuple[float, int] | None]:
    if path.exists() and not path.is_file():
        raise InputError.at(path, "a model must be a file, not a folder or a pipe")
    if not is_json(path):
        return _parse(path)
    from genohmm.model.storage import load

    model = load(path)
    if "marks" not in model.metadata:
        raise InputError.at(path, "it is a genohmm model, but not one of chromatin states")
    try:
        _check_metadata(model)
    except ValueError as error:
        raise InputError.at(path, f"the model is damaged: {error}") from None
    return model, None


def _check_metadata(model: Model) -> None:
    known = msgspec.convert(model.metadata, _Metadata)
    if not (isinstance(model.emission, Bernoulli) or known.mark_probabilities):
        raise ValueError("it lacks its mark_probabilities")
    if mark_probabilities(model).shape != (model.n_states, len(known.marks)):
        raise ValueError(f"it names {len(known.marks)} marks, but has probabilities for others")
    if len({mark.casefold() for mark in known.marks}) < len(known.marks):
        raise ValueError("two marks have the same name")
    if any(own and len(own) != model.n_states for own in (known.colours, known.recurrence)):
        raise ValueError("its colours and recurrence need an entry for each state")


def read_emissions(path: Path) -> Emissions:
    """Read a table such as emissions_K.txt, or the emissions of a model."""
    rows = iter(()) if is_json(path) else _rows(path)
    for _, header in islice(rows, _TITLE_LINES):
        if header[0].lower().startswith("state") and len(header) > 1:
            break
    else:
        return Emissions.of(read_chromatin_model(path))
    if "from" in header[0]:
        raise InputError.at(path, "expected emissions, but it is a table of transitions")
    # Where spaces separate the fields, they also split the corner, "State (Emission order)".
    marks = list(map(from_text, header[3:] if header[1].startswith("(") else header[1:]))
    states, probs = [], []
    for number, (state, *values) in rows:
        try:
            if len(values) != len(marks):
                raise ValueError(f"expected {len(marks)} probabilities, but found {len(values)}")
            probs.append([_probability(value) for value in values])
        except ValueError as error:
            raise InputError.at(path, str(error), number) from None
        states.append(from_text(state))
    if not states or len({mark.casefold() for mark in marks}) < len(marks):
        raise InputError.at(path, "it needs a row for each state, and no mark named twice")
    return Emissions(states, marks, np.array(probs))


def write_chromhmm_model(path: Path, model: HMM, course: tuple[float, int] | None = None) -> None:
    """Write model_K.txt."""
    marks = model.metadata["marks"]
    header = (model.n_states, len(marks), order_letter(model), *(course or ()))
    rows: list[Iterable[object]] = [header]
    rows += (("probinit", state, p) for state, p in enumerate(model.start.tolist(), 1))
    for state, row in enumerate(model.transitions.tolist(), 1):
        rows += (("transitionprobs", state, to, p) for to, p in enumerate(row, 1))
    for state, row in enumerate(model.emission.probs.tolist(), 1):
        for index, (mark, p) in enumerate(zip(marks, row, strict=True)):
            rows += (("emissionprobs", state, index, mark, v, q) for v, q in enumerate((1 - p, p)))
    _write_rows(path, rows)


def write_emissions(path: Path, model: HMM, states: Sequence[str] = ()) -> None:
    """Write emissions_K.txt: each mark's probability in each state, numbered or named."""
    header = [f"State ({ORDERS[order_letter(model)]} order)", *model.metadata["marks"]]
    _write_matrix(path, header, states or _numbers(model), model.emission.probs)


def write_transitions(path: Path, model: HMM, states: Sequence[str] = ()) -> None:
    """Write transitions_K.txt."""
    states = states or _numbers(model)
    corner = f"State (from\\to) ({ORDERS[order_letter(model)]} order)"
    _write_matrix(path, [corner, *states], states, model.transitions)


def _numbers(model: HMM) -> list[str]:
    return [str(state + 1) for state in range(model.n_states)]


def _write_matrix(
    path: Path, header: Sequence[str], states: Sequence[str], matrix: NDArray[np.float64]
) -> None:
    rows = ([as_text(state), *row] for state, row in zip(states, matrix.tolist(), strict=True))
    _write_rows(path, [map(as_text, header), *rows])


def _write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    lines = ("\t".join(map(str, row)) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8", newline="\n")


def _fields(line: str) -> list[str]:
    separator = next((s for s in "\t;" if s in line), None if line.count(",") < 2 else ",")
    fields = re.findall(r'"[^"]*"|[^,]+', line) if separator == "," else line.split(separator)
    return [field for raw in fields if (field := raw.strip().strip('"'))]


def _is_header(fields: list[str]) -> bool:
    return len(fields) > 2 and "".join(fields[:2]).isdecimal() and fields[2].upper() in ORDERS


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    return ((number, fields) for number, line in numbered_lines(path) if (fields := _fields(line)))


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (probability := float(text.replace(",", "."))) <= 1:
            return probability
    raise ValueError(f"{text} is not a probability")


def _course(header: list[str]) -> tuple[float, int] | None:
    if len(header) == 3:
        return None
    return float(header[3].replace(",", ".")), int(header[4]) if len(header) > 4 else 0


def _parse(path: Path) -> ModelFile:
    rows = _rows(path)
    for _, header in islice(rows, _TITLE_LINES):
        if _is_header(header):
            break
    else:
        wanted = "expected a model: genohmm's model.json or ChromHMM's model_K.txt"
        raise InputError.at(path, wanted + file_looks_like(path))
    states, marks, order = int(header[0][:18]), int(header[1][:18]), header[2].upper()
    if states > MAX_STATES:
        raise InputError.at(path, f"it has {states:,} states, but the limit is {MAX_STATES:,}")
    # Checked first, so that a wrong header cannot ask for more memory than the file's size.
    needed = states * (1 + states + 2 * marks)
    if not (states and marks) or needed > sum(text.count(b"\n") for _, text in blocks(path)):
        cause = f"{states} states and {marks} marks need {needed:,} entries; is the file cut off?"
        raise InputError.at(path, cause)

    entries = _Entries(states, marks)
    for number, fields in rows:
        try:
            entries.add(fields)
        except ValueError as error:
            raise InputError.at(path, str(error), number) from None
    try:
        model = HMM(
            entries.distributions("probinit"),
            entries.distributions("transitionprobs"),
            Bernoulli(entries.distributions("emissionprobs")[:, :, 1]),
            names=[f"{order}{state + 1}" for state in range(states)],
            metadata={"marks": entries.marks(), "order": order},
        )
        return ModelFile(model, _course(header))
    except ValueError as error:
        raise InputError.at(path, str(error)) from None


class _Entries:
    """A model's probabilities as they are read. NaN stands for those not yet seen."""

    def __init__(self, states: int, marks: int) -> None:
        self._blocks = {
            "probinit": np.full(states, np.nan),
            "transitionprobs": np.full((states, states), np.nan),
            "emissionprobs": np.full((states, marks, 2), np.nan),
        }
        self._marks: dict[int, str] = {}

    def add(self, fields: list[str]) -> None:
        match [fields[0].lower(), *fields[1:]]:
            case ["probinit" as kind, state, p]:
                self._set(kind, (int(state) - 1,), p)
            case ["transitionprobs" as kind, state, to, p]:
                self._set(kind, (int(state) - 1, int(to) - 1), p)
            case ["emissionprobs" as kind, state, index, *words, value, p] if words:
                self._set(kind, (int(state) - 1, int(index), int(value)), p)
                name = " ".join(words)
                if (other := self._marks.setdefault(int(index), name)) != name:
                    raise ValueError(f"mark {index} is called both {other} and {name}")
            case _:
                raise ValueError("expected a whole probinit, transitionprobs or emissionprobs line")

    def _set(self, kind: str, index: tuple[int, ...], text: str) -> None:
        block, probability = self._blocks[kind], _probability(text)
        if not all(0 <= i < size for i, size in zip(index, block.shape, strict=True)):
            raise ValueError("a state, mark or value is outside what the header declares")
        if not math.isnan(block[index]):
            raise ValueError("this entry was given before")
        block[index] = probability

    def distributions(self, kind: str) -> NDArray[np.float64]:
        block = self._blocks[kind]
        sums = block.sum(axis=-1, keepdims=True)
        if np.isnan(sums).any():
            raise ValueError(f"some {kind} entries are absent; is the file cut off?")
        if len(wrong := np.argwhere(abs(sums - 1) > _SUM_TOLERANCE)):
            place = f" of state {wrong[0][0] + 1}" if block.ndim > 1 else ""
            raise ValueError(f"the {kind} entries{place} sum to {sums[*wrong[0]]:.6g}, not to 1")
        # Sums that are right to rounding keep their bits.
        return np.where(abs(sums - 1) < 1e-12, block, block / sums)

    def marks(self) -> list[str]:
        names = [self._marks[index] for index in sorted(self._marks)]
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("two marks have the same name")
        return names

"""Models as versioned JSON. Every release reads what earlier ones wrote."""

import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from genohmm._core import text
from genohmm.atomic import replacing
from genohmm.errors import InputError
from genohmm.kinds import file_looks_like, is_json
from genohmm.model.base import Model
from genohmm.model.durations import GeometricDuration, NegativeBinomialDuration, TabulatedDuration
from genohmm.model.emissions.continuous import Gaussian, Logistic, MultivariateGaussian
from genohmm.model.emissions.counts import Bernoulli, Binomial, NegativeBinomial, Poisson
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.model.emissions.external import Precomputed
from genohmm.model.emissions.symbols import Categorical, Markov
from genohmm.model.hmm import HMM
from genohmm.model.hsmm import HSMM
from genohmm.model.immutable import Immutable

FORMAT = "genohmm-model"
VERSION = 1
MAX_NESTING = 100

_KINDS: dict[str, type[Immutable]] = {
    kind.__name__: kind
    for kind in (
        HMM,
        HSMM,
        GeometricDuration,
        NegativeBinomialDuration,
        TabulatedDuration,
        Bernoulli,
        Binomial,
        Categorical,
        ExposedCounts,
        Gaussian,
        Logistic,
        Markov,
        MultivariateGaussian,
        NegativeBinomial,
        Poisson,
        Precomputed,
    )
}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if type(value) in _KINDS.values():
        return {"type": type(value).__name__, **value.arguments}
    raise InputError(f"a {type(value).__name__} cannot be saved as JSON; pickle the model instead")


def to_document(model: Model) -> dict[str, Any]:
    """The model as plain lists and dictionaries."""
    document = {"format": FORMAT, "version": VERSION, **_plain(model)}
    plain: dict[str, Any] = msgspec.to_builtins(document, enc_hook=_plain)
    _check_nesting(plain.get("metadata"))
    return plain


def _check_nesting(metadata: Any) -> None:
    level = [metadata]
    for _ in range(MAX_NESTING + 1):
        parts = (part.values() if isinstance(part, dict) else part or () for part in level)
        level = [item for part in parts for item in part if isinstance(item, dict | list)]
        if not level:
            return
    raise InputError(f"the metadata are nested more than {MAX_NESTING} deep")


def _build(part: Any) -> Any:
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return [_build(item) for item in part]
    if not isinstance(part, dict):
        return part
    arguments = {
        name: value if name == "metadata" else _build(value) for name, value in part.items()
    }
    kind = arguments.pop("type", None)
    if kind not in _KINDS:
        raise InputError(f"there is no type {kind!r}")
    return _KINDS[kind](**arguments)


def from_document(document: Any) -> Model:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this is JSON, but not a genohmm model")
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise InputError(f"the model is damaged: {version!r} is not a format version")
    if version > VERSION:
        raise InputError(
            f"format version {version} needs a newer genohmm; this one reads {VERSION}"
        )
    try:
        _check_nesting(document.get("metadata"))
        model = _build(
            {name: value for name, value in document.items() if name not in ("format", "version")}
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"the model is damaged: {error}") from None
    if not isinstance(model, Model):
        raise InputError(f"this is a {type(model).__name__}, not a whole model")
    return model


def save(model: Model, path: str | os.PathLike[str]) -> None:
    content = msgspec.json.encode(to_document(model))
    with replacing(path) as partial:
        partial.write_bytes(content + b"\n")


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a model that `save` wrote. It may have been gzipped since."""
    expected = "a genohmm model in JSON was expected"
    # A file of another kind may be huge. A pipe can be read only once.
    if Path(path).is_file() and not is_json(path):
        raise InputError.at(path, expected + file_looks_like(path))
    content = text.read_bytes(path)
    try:
        return from_document(msgspec.json.decode(content))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError.at(path, f"{expected}: {error}") from None
    except RecursionError:
        raise InputError.at(path, f"it is nested more than {MAX_NESTING} deep") from None
    except InputError as error:
        raise InputError.at(path, str(error)) from None

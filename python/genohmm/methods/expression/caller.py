"""A trained model with all that turns a signal into calls, and its saved form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Protocol, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.methods.expression import features
from genohmm.methods.expression.coverage import Coverage, sharpened
from genohmm.methods.expression.sites import Block, Score, Signal, unbroken
from genohmm.methods.expression.sources import Normalisation
from genohmm.methods.expression.topologies import EXPRESSED, SILENT
from genohmm.metrics.segments import JOINED_GAP
from genohmm.model.base import Model
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.signal.network import Network
from genohmm.signal.spans import Spans, Steps

Method: TypeAlias = Literal["default", "paper"]
_Share: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1)]

_KEY = "expression"
_SCORES = {
    "coverage": "RNA-seq coverage",
    "values": "normalised probe values",
    "difference": "PM - MM scores",
    "sequence": "scores of the sequence model",
}


class SavedNetwork(msgspec.Struct, frozen=True):
    features: int
    """Their version."""
    weights: list[list[float]]
    biases: list[float]
    outputs: list[float]
    intercept: float

    @classmethod
    def of(cls, network: Network) -> Self:
        arrays = (network.weights, network.biases, network.outputs)
        weights, biases, outputs = (array.tolist() for array in arrays)
        return cls(features.VERSION, weights, biases, outputs, network.intercept)

    def build(self) -> Network:
        if self.features != features.VERSION:
            raise InputError(f"features of version {self.features} need a newer genohmm")
        shape = {len(self.biases), len(self.outputs), *map(len, self.weights)}
        if len(self.weights) != features.COUNT or len(shape) > 1:
            raise InputError("the model is damaged: its network has the wrong shape")
        weights, biases, outputs = (
            np.array(values, np.float32) for values in (self.weights, self.biases, self.outputs)
        )
        return Network(weights, biases, outputs, self.intercept)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """What a model keeps in its metadata."""

    method: Method
    score: Score
    normalise: Normalisation = "none"
    columns: list[str] = []
    edges: list[float]
    """Between the bins of the score."""
    counts: tuple[list[int], list[int]]
    """Of the training sites in each bin, labelled silent and expressed."""
    max_gap: int
    """A longer gap between sites starts a new sequence."""
    network: SavedNetwork | None = None
    """If there is one, the model emits its log-odds, rather than the bins."""
    threshold: _Share = 0.5
    least_peak: _Share = 0.5
    converged: bool


class Decoded(NamedTuple):
    calls: Spans
    curve: Steps
    log_likelihood: float = 0.0


class Decoder(Protocol):
    @property
    def every_bin(self) -> bool: ...

    def decode(self, signal: Signal, block: Block, used: NDArray[np.bool_]) -> Decoded:
        """For the sites of the block that are `used`, of which there is at least one."""


@dataclass(frozen=True)
class Caller:
    model: Model
    """With the settings in its metadata."""
    settings: Settings

    @classmethod
    def new(cls, model: Model, settings: Settings) -> Self:
        return cls(model.replace(metadata={_KEY: msgspec.to_builtins(settings)}), settings)

    @classmethod
    def of(cls, model: Model) -> Self:
        """From a model that `train` made."""
        is_classifier = isinstance(model.emission, Emission) and {*model.classes} == {
            SILENT,
            EXPRESSED,
        }
        if _KEY not in model.metadata or not is_classifier:
            raise InputError("this model was not made by `genohmm expression train`")
        try:
            caller = cls(model, msgspec.convert(model.metadata[_KEY], Settings))
        except msgspec.ValidationError as error:
            raise InputError(f"the model is damaged: {error}") from None
        bins = len(caller.settings.edges) + 1
        fits = (
            caller.settings.score == "coverage" if caller.network else model.emission.width == bins
        )
        if not fits or any(len(counts) != bins for counts in caller.settings.counts):
            raise InputError("the model is damaged: its parts disagree on the scores")
        return caller

    @cached_property
    def network(self) -> Network | None:
        return None if self.settings.network is None else self.settings.network.build()

    @property
    def every_bin(self) -> bool:
        return self.network is None

    def check(self, signal: Signal) -> None:
        """Refuse a signal of another kind than the model was trained on."""
        if signal.score != self.settings.score:
            ours, theirs = _SCORES[self.settings.score], _SCORES[signal.score]
            raise InputError.at(signal.path, f"it gives {theirs}, but the model is for {ours}")

    def decode(self, signal: Signal, block: Block, used: NDArray[np.bool_]) -> Decoded:
        sites, settings = block.sites if used.all() else block.sites[used], self.settings
        x: NDArray[np.generic]
        if self.network:
            assert isinstance(signal, Coverage)
            described = features.coverage_features(block.sites, signal.read_length)
            x = self.network.log_odds(described)[used]
        else:
            x = np.searchsorted(settings.edges, sites.value)
        data = self.model.prepare(x, unbroken(sites, settings.max_gap))
        score, posterior = posterior_of(self.model, data, np.equal(self.model.classes, EXPRESSED))
        curve = Steps(sites.start, sites.end, posterior)
        if settings.method == "paper":
            called = self.model.best_labelling(data).labels == EXPRESSED
            return Decoded(sites[called].joined(), curve, score)
        calls = calls_above(curve, settings.threshold, settings.least_peak)
        if block.coverage is not None:
            calls = sharpened(calls, block.coverage)
        return Decoded(calls, curve, score)


def posterior_of(model: Model, data: Data, states: NDArray[np.bool_]) -> tuple[float, Floats]:
    """The log-likelihood, and each position's probability of being in any of the `states`."""
    score, *_, posterior = model.problem(data).smooth(column_of=np.where(states, 0, -1).tolist())
    return score, posterior


def calls_above(curve: Steps, threshold: float, least_peak: float) -> Spans:
    """Where the curve passes `threshold`, in clusters that somewhere pass `least_peak`."""
    above = curve[curve.value > threshold]
    firsts = above.firsts(JOINED_GAP)
    is_strong = np.maximum.reduceat(above.value, firsts) > least_peak
    return above[np.repeat(is_strong, np.diff(firsts, append=len(above)))].joined()

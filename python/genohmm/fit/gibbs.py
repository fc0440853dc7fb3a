"""The Gibbs driver: paths and parameters drawn in turn, in several chains."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.fit.checkpoint import Entry, identify, remembered
from genohmm.fit.constraints import Constraints
from genohmm.fit.diagnostics import effective_sample_size, split_r_hat
from genohmm.fit.em import FitProgress
from genohmm.fit.objective import M, Objective
from genohmm.fit.prior import Prior, has_probabilities
from genohmm.metrics.agreement import state_flows
from genohmm.metrics.pairing import best_pairs
from genohmm.model.base import Method
from genohmm.model.checks import Floats, seed_of, whole_number
from genohmm.model.data import Data, code_type
from genohmm.model.emissions.base import Emission

if TYPE_CHECKING:
    import polars as pl

MAX_STORED_NUMBERS = 1 << 28
# Enough to make the prior of a mean or a variance proper, and too little to move it.
DEFAULT_PSEUDO_OBSERVATIONS = 1e-3
PIVOT_POSITIONS = 1 << 12
# `posterior` averages over as many draws as this many positions allow, but at least 50.
POSTERIOR_POSITIONS = 1 << 26


@dataclass(frozen=True, repr=False)
class Chain(Result, Generic[M]):
    """Draws from the posterior, with each state keeping its number throughout."""

    models: list[list[M]]  # by chain, then draw
    log_likelihoods: Floats  # (chains, draws)
    data: Data

    _also_shown = ("model",)

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """Each parameter's values, as (chains, draws, ...)."""
        return {
            name: np.array([[model.parameters[name] for model in chain] for chain in self.models])
            for name in self.models[0][0].parameters
        }

    @cached_property
    def model(self) -> M:
        """The model of the posterior means."""
        means = {
            name: np.where(np.ptp(values, axis=(0, 1)) > 0, values.mean(axis=(0, 1)), values[0, 0])
            for name, values in self.draws.items()
        }
        return self.models[0][-1].with_parameters(means)

    @cached_property
    def posterior(self) -> Any:
        """(T, K): P(state | data), averaged over the parameters' draws."""
        models = [model for chain in self.models for model in chain]
        count = min(max(POSTERIOR_POSITIONS // self.data.positions, 50), len(models))
        total = np.zeros((self.data.positions, models[0].n_states))
        for index in np.linspace(0, len(models) - 1, count).round().astype(int):
            flat = models[index].problem(self.data).smooth(column_of=range(total.shape[1]))[3]
            total += flat.reshape(total.shape)
        total /= count
        return self.data.split(total) if self.data.is_list else total

    def summary(self, level: float = 0.9) -> "pl.DataFrame":
        """A row for each number: mean, sd, central credible interval, ess and split R-hat."""
        import polars as pl

        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level!r}")
        arrays = self.draws.items()
        names = [
            f"{name}{list(index) or ''}"
            for name, values in arrays
            for index in np.ndindex(values.shape[2:])
        ]
        draws = np.concatenate(
            [values.reshape(*values.shape[:2], -1) for _, values in arrays], axis=2
        )
        lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
        enough = draws.shape[1] >= 4
        return pl.DataFrame(
            {
                "parameter": names,
                "mean": draws.mean(axis=(0, 1)),
                "sd": draws.std(axis=(0, 1)),
                "lower": lower,
                "upper": upper,
                "ess": effective_sample_size(draws) if enough else None,
                "r_hat": split_r_hat(draws) if enough else None,
            }
        )


class _Relabeller:
    """Renumbers a draw's states so that its path best matches that of the first draw kept."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.pivot: NDArray[np.int32] | None = None

    def __call__(self, model: M, path: NDArray[np.int32]) -> M:
        states = model.n_states
        if self.pivot is None:
            self.pivot = path.copy()
        overlap = state_flows(self.pivot, path, states)
        is_unswitched = (overlap.diagonal() == overlap.max(axis=1)).all()
        if is_unswitched or not isinstance(model.emission, Emission):
            return model
        order = best_pairs(overlap + np.eye(states) / (2 * states))[1]
        if not self._is_symmetry(model, order):
            return model
        return model.permute(order).replace(names=model.names, labels=model.labels)

    def _is_symmetry(self, model: M, order: NDArray[np.intp]) -> bool:
        """States that labels, constraints or the prior tell apart cannot have switched."""
        objective = self.objective
        is_labelled = model.labels is not None or objective.data.labels is not None
        return (
            not (is_labelled and np.take(model.classes, order).tolist() != model.classes)
            and objective.freedom.is_symmetric(model, order)
            and objective.prior.is_symmetric(order)
        )


def fit_gibbs(
    model: M,
    x: Any,
    draws: int = 1000,
    burn_in: int = 200,
    chains: int = 2,
    seed: int | None = 0,
    *,
    thin: int = 1,
    labels: Any = None,
    lengths: ArrayLike | None = None,
    positions: Any = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    method: Method = "auto",
    progress: FitProgress | None = None,
) -> Chain[M]:
    """Draws parameters from their posterior, by forward filtering and backward sampling.

    Args:
        model: Where every chain starts. A model from `fit_em` or `learn` needs little burn-in.
        x: One sequence, or a list of them.
        draws: How many to keep from each chain.
        burn_in: Sweeps to discard first.
        chains: How many to run.
        seed: The same one gives the same draws.
        thin: Sweeps for each draw kept.
        labels: Each position's class, or -1 where it is unknown.
        lengths: Cuts one array into sequences.
        positions: Each observation's place, in steps of the chain.
        constraints: Fixed and tied parameters.
        prior: Pseudo-counts. By default probabilities have a flat prior, and the rest a vague one.
        method: "log" forces log space.
        progress: Called after each sweep with the share done and the log-likelihood.
    """
    draws, chains, thin = (
        whole_number(n, v, 1) for n, v in [("draws", draws), ("chains", chains), ("thin", thin)]
    )
    sweeps = whole_number("burn_in", burn_in, 0) + draws * thin
    if chains * draws * sum(array.size for array in model.parameters.values()) > MAX_STORED_NUMBERS:
        raise InputError(
            f"these draws hold over {MAX_STORED_NUMBERS:,} numbers; keep fewer, with thin="
        )
    data = model.prepare(x, lengths, labels, positions)
    identify(data, model, draws, burn_in, chains, seed, thin, constraints, prior, method)
    objective = Objective(
        model, data, constraints, _proper(prior or Prior(), model.emission), method
    )
    relabel = _Relabeller(objective)
    kept: list[list[M]] = []
    scores = np.empty((chains, sweeps + 1))
    for chain, random in enumerate(np.random.default_rng(seed_of(seed)).spawn(chains)):
        current = model
        kept.append([])
        for sweep in range(sweeps):
            current, path, scores[chain, sweep] = _sweep(objective, current, random)
            if sweep >= burn_in and (sweep - burn_in + 1) % thin == 0:
                kept[-1].append(relabel(current, path))
            if progress:
                progress((chain * sweeps + sweep + 1) / (chains * sweeps), scores[chain, sweep])
        scores[chain, sweeps] = objective.log_likelihood(current)
    return Chain(kept, scores[:, burn_in + thin :: thin], data)


def _sweep(
    objective: Objective, model: M, random: np.random.Generator
) -> tuple[M, NDArray[np.int32], float]:
    """`objective.sweep`, through any checkpoint, with as much of the path as relabelling needs."""
    state_type = code_type(model.n_states)

    def draw() -> tuple[M, NDArray[np.int32], float]:
        drawn, path, score = objective.sweep(model, random)
        return drawn, path[:: len(path) // PIVOT_POSITIONS + 1].copy(), score

    def pack(result: tuple[M, NDArray[np.int32], float]) -> Entry:
        drawn, path, score = result
        arrays = [path.astype(state_type), *drawn.parameters.values()]
        notes = json.dumps([score, random.bit_generator.state]).encode()
        return [notes, *(array.tobytes() for array in arrays)]

    def unpack(entry: Entry) -> tuple[M, NDArray[np.int32], float]:
        notes, path, *arrays = entry
        score, random.bit_generator.state = json.loads(notes)
        values = zip(model.parameters.items(), arrays, strict=True)
        drawn = model.with_parameters(
            {name: np.frombuffer(new).reshape(old.shape) for (name, old), new in values}
        )
        return drawn, np.frombuffer(path, state_type).astype(np.int32), score

    settings = objective.constraints, objective.given_prior, objective.method
    return remembered(
        draw, pack, unpack, model, objective.data, settings, random.bit_generator.state
    )


def _proper(prior: Prior, emission: object) -> Prior:
    if not isinstance(emission, Emission) or has_probabilities(emission) or np.any(prior.emission):
        return prior
    return replace(prior, emission=DEFAULT_PSEUDO_OBSERVATIONS)

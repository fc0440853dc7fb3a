"""What hidden Markov and semi-Markov models share: their parts, and inference."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.checks import MAX_STATES, Domain, Floats, parameter, seed_of, whole_number
from genohmm.model.data import Array, Coded, Data, Sequences
from genohmm.model.durations import Duration
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.external import CustomEmission, Precomputed, prepare_raw
from genohmm.model.emissions.tabulated import TabulatedEmission
from genohmm.model.gaps import Gaps
from genohmm.model.immutable import Immutable
from genohmm.model.labelled import LabelledProblem

if TYPE_CHECKING:
    from genohmm.model.blocks import Block

AnyEmission: TypeAlias = Emission | Precomputed | CustomEmission
Method: TypeAlias = Literal["auto", "log"]


class BestPath(NamedTuple):
    states: NDArray[np.int32]  # (T,)
    log_prob: float  # ln P(states, x)


class Labelling(NamedTuple):
    labels: NDArray[np.int32]  # (T,): each position's class
    log_prob: float  # ln P(labels, x), summed over all paths with those labels


class Decoding(NamedTuple):
    states: NDArray[np.int32]  # (T,): each position's most probable state, the lowest in a tie
    probability: NDArray[np.float32]  # (T,): that state's posterior
    log_likelihood: float


class Simulation(NamedTuple):
    states: NDArray[np.int32]  # (T,)
    observations: Array


class Model(Immutable, ABC):
    """In every call, `x` is one sequence or a list of them, and results come in the same form.

    - `lengths` cuts one array into sequences, and the results stay one array.
    - `labels` gives each position a class, or -1; it may then only be in a state of that class.
      For a list of sequences it is a list too, with `None` for those that have no labels.
    - `positions` are whole numbers, one an observation, that never decrease within a sequence. A
      gap of g is g steps of the chain.
    - `method="log"` forces log space. By default it is used only where scaled probabilities cannot
      be trusted.
    """

    start: Floats
    transitions: Floats
    emission: Any  # an `AnyEmission`; left open so that `model.emission.means` needs no cast
    durations: tuple[Duration, ...] = ()  # one for each state of a semi-Markov model
    names: tuple[str, ...] | None
    labels: NDArray[np.int32] | None
    metadata: dict[str, Any]

    def _store_chain(self, start: ArrayLike, transitions: ArrayLike, emission: AnyEmission) -> None:
        start = parameter("start", start, Domain.SIMPLEX, 1)
        states = whole_number("the number of states", len(start), 1, MAX_STATES)
        transitions = parameter("transitions", transitions, Domain.SIMPLEX, 2)
        if transitions.shape != (states, states):
            raise InputError(
                f"start has {states} states, but transitions has shape {transitions.shape}"
            )
        if not isinstance(emission, AnyEmission):
            raise InputError(f"emission must be an object such as Gaussian(...), not {emission!r}")
        if isinstance(emission, Emission) and emission.n_states != states:
            raise InputError(f"start has {states} states, but the emission has {emission.n_states}")
        self._store(start=start, transitions=transitions, emission=emission)

    def _store_notes(
        self,
        names: Sequence[str] | None,
        labels: ArrayLike | None,
        metadata: Mapping[str, Any] | None,
    ) -> None:
        if names is not None:
            names = tuple(map(str, names))
            if len(set(names)) != len(names) or len(names) != self.n_states:
                raise InputError(f"names must be {self.n_states} different names")
        if labels is not None:
            labels = np.array(labels)
            if (
                labels.shape != self.start.shape
                or labels.dtype.kind not in "iu"
                or not 0 <= labels.min() <= labels.max() < MAX_STATES
            ):
                raise InputError(
                    f"labels must be {self.n_states} whole numbers from 0 to {MAX_STATES - 1}"
                )
            labels = labels.astype(np.int32)
            labels.flags.writeable = False
        self._store(names=names, labels=labels, metadata=copy.deepcopy(dict(metadata or {})))

    @property
    @abstractmethod
    def step(self) -> engine.Step:
        """The hidden process, in Rust."""

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def state_names(self) -> tuple[str, ...]:
        """`names` or, without them, the states' numbers."""
        return self.names or tuple(map(str, range(self.n_states)))

    @property
    def outline(self) -> str:
        """The kind of model, in a few words."""
        return f"{type(self).__name__} of {self.n_states} {type(self.emission).__name__} states"

    def _repr_html_(self) -> str:
        from genohmm.model.html import model_html

        return model_html(self)

    @property
    def classes(self) -> list[int]:
        """Each state's class. Without `labels`, each is its own."""
        return list(range(self.n_states)) if self.labels is None else self.labels.tolist()

    @property
    def named_durations(self) -> dict[str, Duration]:
        """Each duration, by the name that it has among the `parameters`."""
        return {f"durations[{state}].{own.fitted}": own for state, own in enumerate(self.durations)}

    @property
    def parameters(self) -> dict[str, Floats]:
        """Every array that a fit can change, by name."""
        own = self.emission.parameters if isinstance(self.emission, Emission) else {}
        return {"start": self.start, "transitions": self.transitions, **own}

    @property
    def domains(self) -> dict[str, Domain]:
        own = self.emission.domains if isinstance(self.emission, Emission) else {}
        return {"start": Domain.SIMPLEX, "transitions": Domain.SIMPLEX, **own}

    def with_parameters(self, parameters: Mapping[str, Floats]) -> Self:
        """A copy with some of `parameters` changed."""
        changes: dict[str, Any] = {n: v for n, v in parameters.items() if n in self._names}
        if own := {name: value for name, value in parameters.items() if name not in changes}:
            changes["emission"] = self.emission.replace(**own)
        return self.replace(**changes)

    def stationary(self) -> Floats:
        """(K,): the distribution that `transitions` lead to from `start`."""
        # Staying put half the time changes no share, and lets periodic chains converge.
        power = (self.transitions + np.eye(self.n_states)) / 2
        for _ in range(64):
            previous, power = power, power @ power
            power /= power.sum(axis=1, keepdims=True)
            if np.allclose(power, previous, rtol=1e-13, atol=1e-300):
                break
        shares: Floats = self.start @ power
        return shares / float(shares.sum())

    def prepare(
        self, x: Any, lengths: ArrayLike | None = None, labels: Any = None, positions: Any = None
    ) -> Data:
        """Checks and packs observations once, for several calls."""
        if isinstance(self.emission, Emission):
            data = self.emission.prepare(x, lengths)
        elif isinstance(self.emission, Precomputed):
            data = self.emission.prepare(self.n_states, x, lengths)
        elif isinstance(self.emission, TabulatedEmission) and not isinstance(x, Data):
            data = Precomputed.prepare(self.n_states, Coded(x, self.emission.table), lengths)
        else:
            data = prepare_raw(x, lengths)
        if labels is not None:
            data = replace(data, labels=self._checked_labels(data.beside("labels", labels, -1)))
        if positions is not None:
            data = replace(
                data, gaps=Gaps.between(data.beside("positions", positions), data.lengths)
            )
        return data

    def _checked_labels(self, labels: Sequences) -> NDArray[np.int32]:
        values, known = labels.joined(()), {-1, *self.classes}
        # The extremes are much quicker to find than each value's place among the classes.
        spanned = (
            range(int(values.min()), int(values.max()) + 1) if values.dtype.kind != "f" else [None]
        )
        if (
            not all(label in known for label in spanned)
            and (unknown := ~np.isin(values, list(known))).any()
        ):
            raise labels.refusal(values, unknown, "the label of any state, or -1")
        return np.ascontiguousarray(values.reshape(-1), np.int32)

    def _gapped_step(self, gaps: Gaps) -> engine.Step:
        raise InputError(f"a {type(self).__name__} does not take positions=")

    def problem(self, data: Data, method: Method = "auto") -> engine.Problem:
        """This model with prepared data, in Rust."""
        problem = self._problem(data, method)
        if data.labels is None:
            return problem
        labelled = LabelledProblem(
            problem, lambda: self._problem(replace(data, labels=None), method)
        )
        return cast(engine.Problem, labelled)

    def _problem(self, data: Data, method: Method) -> engine.Problem:
        if method not in ("auto", "log"):
            raise InputError(f"method must be 'auto' or 'log', not {method!r}")
        if isinstance(self.emission, CustomEmission):
            if isinstance(self.emission, TabulatedEmission):
                densities = Precomputed.prepare(self.n_states, self.emission.table)
            else:
                logs = self.emission.log_densities(data.rows)
                densities = Precomputed.prepare(self.n_states, logs, data.lengths)
            data = replace(data, rows=densities.rows)
        is_native = isinstance(self.emission, Emission)
        emission = self.emission.native if is_native else Precomputed.native(self.n_states)
        step = self.step if data.gaps is None else self._gapped_step(data.gaps)
        return engine.Problem(step, emission, data, self.classes, method == "log")

    def log_likelihood(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> float:
        """ln P(x), summed over sequences; -inf if the model cannot produce it."""
        return self.problem(self.prepare(x, lengths, labels, positions), method).log_likelihood()

    def posterior(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        states: Sequence[int] | None = None,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """(T, K): P(state | the whole sequence). With `states`, only their columns are made."""
        column_of = self._column_of(states)
        return self._posterior(self.prepare(x, lengths, labels, positions), column_of, method)

    def _column_of(self, states: Sequence[int] | None) -> list[int]:
        column_of = list(range(self.n_states))
        if states is not None:
            columns = {
                whole_number("a state", s, 0, self.n_states - 1): i for i, s in enumerate(states)
            }
            if not 0 < len(columns) == len(states):
                raise InputError("states must list at least one state, and none twice")
            column_of = [columns.get(state, -1) for state in column_of]
        return column_of

    def posterior_blocks(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        states: Sequence[int] | None = None,
        labels: Any = None,
        positions: Any = None,
    ) -> "Iterator[Block]":
        """`posterior`, as a `Block` at a time, in order and in bounded memory."""
        from genohmm.model.blocks import blocks, posterior_rows

        job = partial(posterior_rows, column_of=self._column_of(states))
        return blocks(self, self.prepare(x, lengths, labels, positions), job)

    def class_posterior_blocks(
        self, x: Any, lengths: ArrayLike | None = None, *, labels: Any = None, positions: Any = None
    ) -> "Iterator[Block]":
        """`class_posterior` in blocks."""
        from genohmm.model.blocks import blocks, posterior_rows

        job = partial(posterior_rows, column_of=self.classes)
        return blocks(self, self.prepare(x, lengths, labels, positions), job)

    def decode_blocks(
        self, x: Any, lengths: ArrayLike | None = None, *, labels: Any = None, positions: Any = None
    ) -> "Iterator[Block]":
        """`decode` in blocks, whose values have the fields "state" and "probability"."""
        from genohmm.model.blocks import blocks, decoded_rows

        return blocks(self, self.prepare(x, lengths, labels, positions), decoded_rows)

    def viterbi_blocks(
        self, x: Any, lengths: ArrayLike | None = None, *, labels: Any = None, positions: Any = None
    ) -> "Iterator[Block]":
        """The states of `viterbi`, a sequence at a time."""
        from genohmm.model.blocks import blocks, viterbi_rows

        return blocks(self, self.prepare(x, lengths, labels, positions), viterbi_rows, cut=False)

    def best_labelling_blocks(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        n: int = 1,
        labels: Any = None,
        positions: Any = None,
    ) -> "Iterator[Block]":
        """The labels of `best_labelling`, a sequence at a time."""
        from genohmm.model.blocks import blocks, labelling_rows

        job = partial(labelling_rows, n=n)
        return blocks(self, self.prepare(x, lengths, labels, positions), job, cut=False)

    def class_posterior(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """(T, classes): P(class | the whole sequence), with class c in column c."""
        return self._posterior(self.prepare(x, lengths, labels, positions), self.classes, method)

    def _posterior(self, data: Data, column_of: list[int], method: Method) -> Floats | list[Floats]:
        values = self.problem(data, method).smooth(column_of=column_of)[3]
        values = values.reshape(data.positions, -1)
        return data.split(values) if data.is_list else values

    def decode(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """A `Decoding`: the most probable state at each position, without the T x K posterior."""
        data = self.prepare(x, lengths, labels, positions)
        states, probability, scores = self.problem(data, method).decode()
        if data.is_list:
            return list(map(Decoding, data.split(states), data.split(probability), scores))
        return Decoding(states, probability, sum(scores))

    def viterbi(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """A `BestPath`: the most probable sequence of states."""
        data = self.prepare(x, lengths, labels, positions)
        states, scores = self.problem(data, method).viterbi()
        if data.is_list:
            return list(map(BestPath, data.split(states), scores))
        return BestPath(states, sum(scores))

    def best_labelling(
        self,
        x: Any,
        lengths: ArrayLike | None = None,
        *,
        n: int = 1,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """A `Labelling`: classes whose paths are probable together, no less so than Viterbi's.

        Finding the best is NP-hard. In the N-best search, each state keeps `n` labellings alive.
        """
        data = self.prepare(x, lengths, labels, positions)
        problem, classes = self.problem(data, method), np.array(self.classes, np.int32)
        candidates = [
            classes[problem.viterbi()[0]],
            self._search(data, whole_number("n", n, 1, 100)),
        ]
        scores = np.array(
            [self.problem(replace(data, labels=c), method).log_likelihoods() for c in candidates]
        )
        chosen = np.where(np.repeat(scores[1] > scores[0], data.lengths), *candidates[::-1])
        if data.is_list:
            return list(map(Labelling, data.split(chosen), scores.max(axis=0).tolist()))
        return Labelling(chosen, float(scores.max(axis=0).sum()))

    def _search(self, data: Data, votes: int) -> NDArray[np.int32]:
        """A probable labelling. Where N-best does not apply, each position's likeliest class."""
        posterior = self.problem(data).smooth(column_of=self.classes)[3]
        return np.asarray(posterior.reshape(data.positions, -1).argmax(axis=1), np.int32)

    def sample_paths(
        self,
        x: Any,
        n: int = 1,
        seed: int | None = None,
        *,
        lengths: ArrayLike | None = None,
        labels: Any = None,
        positions: Any = None,
        method: Method = "auto",
    ) -> Any:
        """(n, T): paths drawn from the posterior."""
        data, draws = self.prepare(x, lengths, labels, positions), whole_number("n", n, 1, 2**31)
        paths = self.problem(data, method).sample_paths(draws, seed_of(seed))[0].reshape(draws, -1)
        return data.split(paths, axis=1) if data.is_list else paths

    def simulate(
        self, n: int, seed: int | None = None, *, trials: ArrayLike | None = None
    ) -> Simulation:
        """One sequence of `n` positions. A `Binomial` emission takes `trials`, 1 by default."""
        if isinstance(self.emission, Precomputed):
            raise InputError("precomputed log-densities cannot be simulated")
        seed = seed_of(seed)
        states = self.step.simulate(whole_number("n", n, 1, 2**48), seed)
        if isinstance(self.emission, CustomEmission):
            return Simulation(states, self.emission.simulate(states, np.random.default_rng(seed)))
        return Simulation(states, self.emission.simulate(states, seed, trials))

    def smooth(
        self, x: Any, lengths: ArrayLike | None = None, *, positions: Any = None
    ) -> tuple[Floats, float]:
        """`class_posterior`, with all sequences end to end, and `log_likelihood`, in one pass."""
        data = self.prepare(x, lengths, positions=positions)
        score, _, _, values = self.problem(data).smooth(column_of=self.classes)
        return values.reshape(data.positions, -1), score

    def permute(self, order: Sequence[int] | Array) -> Self:
        """The same model, with our state `order[i]` as its state i."""
        if sorted(order) != list(range(self.n_states)) or not isinstance(self.emission, Emission):
            raise InputError("permuting needs each state once, and a built-in emission")
        return self.replace(**self._permuted(np.array(order)))

    def _permuted(self, order: Array) -> dict[str, Any]:
        return {
            "start": self.start[order],
            "transitions": self.transitions[np.ix_(order, order)],
            "emission": self.emission.select(order),
            "names": self.names and [self.names[state] for state in order],
            "labels": None if self.labels is None else self.labels[order],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes versioned JSON, which `genohmm.load` reads back bit for bit."""
        from genohmm.model.storage import save

        save(self, path)

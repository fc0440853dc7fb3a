"""LearnModel."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from genohmm.compat.chromhmm.command import argument, flag, number, one_of, switch, whole
from genohmm.compat.chromhmm.decoding import Segmenting
from genohmm.compat.chromhmm.describing import Describing
from genohmm.compat.chromhmm.java_random import JavaRandom
from genohmm.compat.chromhmm.model_files import WritingModel, renumbered, state_order
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.web_page import show_page, write_web_page
from genohmm.errors import ImpossibleDataError, InputError
from genohmm.fit.expectation import Statistics
from genohmm.fit.stepwise import batch_em, incremental_em
from genohmm.io.binary import BinaryMarks
from genohmm.io.chromhmm_model import order_letter, read_model_file, write_chromhmm_model
from genohmm.methods.chromatin.information import information_start
from genohmm.methods.chromatin.inputs import warn_of_unseen_marks
from genohmm.methods.chromatin.nesting import EMISSION_SMOOTHING, TRANSITION_SMOOTHING, smoothed
from genohmm.methods.chromatin.plain_updates import PlainUpdates, warn_of_unvisited
from genohmm.model.checks import MAX_STATES
from genohmm.model.data import Coded
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM
from genohmm.threads import get_threads, set_threads

_SHARE = number(0, 1)


@dataclass(frozen=True, kw_only=True)
class LearnModel(Describing, Segmenting, WritingModel):
    """Learn chromatin states, segment the genome with them, and describe them."""

    binary_dir: Path = argument(Path, "folder of *_binary* files")
    out_dir: Path = argument(Path, "folder for the results")
    states: int = argument(whole(1, MAX_STATES), "how many states")
    assembly: str = argument(str, "names the lengths in CHROMSIZES and the subfolders of -u and -v")
    init: str = flag(
        "-init", one_of("information", "random", "load"), "information", "or random, or load"
    )
    start_smoothing: float = flag("-h", _SHARE, 0.02, "smoothing of the information start")
    model: Path | None = flag("-m", Path, None, "the model for -init load")
    emission_smoothing: float = flag("-e", _SHARE, EMISSION_SMOOTHING, "of a loaded model")
    transition_smoothing: float = flag("-t", _SHARE, TRANSITION_SMOOTHING, "of a loaded model")
    seed: int = flag("-s", whole(), 999, "seed")
    max_iterations: int = flag("-r", whole(), 200, "most iterations")
    least_gain: float = flag("-d", number(), 0.001, "stop at a smaller gain; negative: never")
    max_seconds: float = flag("-x", number(), -1, "stop after this long; negative: never")
    cut_power: int = flag("-z", whole(0), 8, "transitions below 10^-z become 0")
    threads: int | None = flag("-p", whole(), None, "batch EM, on this many threads (0: all)")
    sampled: int | None = flag("-n", whole(1), None, "files in each sample")
    pseudo: bool = switch("-pseudo", "add 1 to every expected count")
    no_pseudo_last: bool = switch("-nopseudolast", "but not to the start or the last mark's")
    hold_rows: bool = switch("-holdroworder", "keep the states' order")
    no_auto_open: bool = switch("-noautoopen", "do not open the web page")

    def __post_init__(self) -> None:
        if (self.init == "load") != (self.model is not None):
            raise InputError("-init load and -m need each other")
        if self.init == "random" and self.identifier is None:
            object.__setattr__(self, "identifier", str(self.seed))

    def execute(self) -> None:
        available = get_threads()
        set_threads(self.threads if self.threads in range(1, available) else available)
        try:
            super().execute()
        finally:
            set_threads(available)
        if not self.no_auto_open:
            show_page(self.out_dir / f"webpage_{self.tag(self.states)}.html")

    def run(self, outputs: Outputs) -> None:
        loaded = self._loaded()
        data = self.read_marks(outputs, self.binary_dir, loaded)
        warn_of_unseen_marks(data)
        default_sizes = Path("CHROMSIZES", f"{self.assembly}.txt")
        sizes = self.sizes or (default_sizes if default_sizes.is_file() else None)
        lengths = self.lengths(sizes, data)
        chroms = dict.fromkeys(chrom for _, chrom in self.chromosomes(data))
        descriptions = [] if self.no_bed else self.descriptions(self.assembly, self.states, chroms)

        model, course = self._learn(data, loaded)
        tag = self.tag(self.states)
        self.write_tables(outputs, self.out_dir, self.shown(model))
        if loaded:  # its letter stays, whatever the order is now
            model = model.replace(metadata={**model.metadata, "order": order_letter(loaded)})
        write_chromhmm_model(outputs.path(self.out_dir, f"model_{tag}.txt"), model, course)
        for cell, bed in self.write_states(outputs, self.out_dir, model, data, lengths).items():
            for describe in descriptions:
                describe(bed, self.out_dir / f"{cell}_{tag}").run(outputs)
        facts = {"Input folder": self.binary_dir, "States": self.states, "Assembly": self.assembly}
        facts |= {"Log-likelihood": f"{course[0]:,.3f}", "Iterations": course[1]}
        files = outputs.names_in(self.out_dir)
        write_web_page(outputs.path(self.out_dir, f"webpage_{tag}.html"), facts, files)

    @property
    def _letter(self) -> str:
        return "F" if self.hold_rows else self.asked_letter or "E"

    def _loaded(self) -> HMM | None:
        if self.model is None:
            return None
        model = read_model_file(self.model).model
        if model.n_states != self.states:
            raise InputError.at(self.model, f"it has {model.n_states} states, not {self.states}")
        return model

    def _learn(self, data: BinaryMarks, loaded: HMM | None) -> tuple[HMM, tuple[float, int]]:
        random = JavaRandom(self.seed)
        files = [data.sequences[i] for i in random.doubles(len(data.chromosomes)).argsort()]
        if self.sampled and self.sampled > len(files):
            raise InputError(f"-n is {self.sampled}, but there are only {len(files)} binary files")
        start = self._start(files, random, loaded)
        try:
            model, statistics, iteration = self._converge(self._iterations(start, files, random))
        except ImpossibleDataError:
            cause = "zero probabilities rule out a file; try more smoothing or a higher -z"
            raise InputError(cause) from None
        order = state_order(model, self._letter)
        warn_of_unvisited(statistics, order)
        model = renumbered(model.replace(metadata={"marks": list(data.marks)}), order, self._letter)
        return model, (statistics.log_likelihood, iteration)

    def _start(self, files: list[Coded], random: JavaRandom, loaded: HMM | None) -> HMM:
        if loaded:
            return smoothed(loaded, self.emission_smoothing, self.transition_smoothing)
        if self.init == "information":
            share = self.start_smoothing
            start = information_start(self._sample(files, random), self.states)
            return smoothed(start, share, share, share)
        states, marks = self.states, files[0].row_shape[0]
        draws = [random.doubles(*shape) for shape in ([states], [states] * 2, [states, marks, 2])]
        first, moves, values = (draw / draw.sum(axis=-1, keepdims=True) for draw in draws)
        return HMM(first, moves, Bernoulli(values[..., 1]))

    def _sample(self, files: list[Coded], random: JavaRandom) -> list[Coded]:
        size = self.sampled or len(files)
        reservoir = files[:size]
        for index in range(size, len(files)):
            if random.double() < size / (index + 1):
                reservoir[random.below(size)] = files[index]
        return reservoir

    def _iterations(
        self, start: HMM, files: list[Coded], random: JavaRandom
    ) -> Iterator[tuple[HMM, Statistics]]:
        everywhere = self.pseudo and not self.no_pseudo_last
        updates = PlainUpdates(
            start,
            least_transition=10.0**-self.cut_power,
            pseudo_start=everywhere,
            pseudo_transitions=self.pseudo,
            pseudo_marks=[self.pseudo] * (start.emission.width - 1) + [everywhere],
        )
        if self.threads is None:
            parts = [start.prepare(file) for file in files]
            return incremental_em(start, parts, updates.expect, updates.maximise)
        samples = (start.prepare(self._sample(files, random)) for _ in itertools.count())
        batches = samples if self.sampled else itertools.repeat(next(samples))
        return batch_em(start, batches, updates.expect, updates.maximise)

    def _converge(
        self, iterations: Iterator[tuple[HMM, Statistics]]
    ) -> tuple[HMM, Statistics, int]:
        print(" Iteration  Estimated Log Likelihood     Change    Total Time (secs)")
        began, previous, iteration = time.monotonic(), -math.inf, 0
        while True:
            model, statistics = next(iterations)
            iteration, seconds = iteration + 1, time.monotonic() - began
            gain, previous = statistics.log_likelihood - previous, statistics.log_likelihood
            change = f"{gain:.3f}" if iteration > 1 else "-"
            print(f"{iteration:10} {previous:25.3f} {change:>10} {seconds:20.1f}", flush=True)
            if (
                iteration >= self.max_iterations
                or (self.least_gain >= 0 and gain < self.least_gain)
                or 0 <= self.max_seconds < seconds
            ):
                return model, statistics, iteration
